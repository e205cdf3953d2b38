// The access plot as a picture: order against element index.
#pragma once

#include "report/report.h"

namespace perfcast::report {

enum class ImageFormat : uint8_t { png, svg };
// From the file's extension. Throws base::UsageError for any other.
ImageFormat image_format(const std::string& file);

// The bytes of the picture, of the first launch that has accesses.
std::string access_plot(const Report& report, ImageFormat format);

}  // namespace perfcast::report
