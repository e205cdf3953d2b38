// MPI's three results, each as text, JSON, a page and a plot.
#pragma once

#include <span>

#include "mpi/fit/fit.h"
#include "mpi/simulate/prediction.h"
#include "report/chart/chart.h"
#include "report/style.h"

namespace perfcast::report {

// One study for each cluster.
std::string scaling_text(std::span<const mpi::Scaling> studies, Style style);
// With `several`, as results[].
std::string scaling_json(std::span<const mpi::Scaling> studies, bool several);
std::string scaling_html(std::span<const mpi::Scaling> studies);
std::string scaling_plot(std::span<const mpi::Scaling> studies, ImageFormat format);

std::string profile_text(const mpi::Profile& profile, Style style);
std::string profile_json(const mpi::Profile& profile);
std::string profile_html(const mpi::Profile& profile);
std::string profile_plot(const mpi::Profile& profile, ImageFormat format);

std::string fit_text(const mpi::Fit& fit, Style style);
std::string fit_json(const mpi::Fit& fit);
std::string fit_html(const mpi::Fit& fit);
std::string fit_plot(const mpi::Fit& fit, ImageFormat format);

std::string link_text(const machines::Link& link);
std::string cluster_file(const machines::Link& link);

}  // namespace perfcast::report
