// The compiled part of {fmt}. Debian ships it only as a shared library, which libtrace.so must not
// bring into an app; and as headers alone it doubles the time to compile every file.
#include <fmt/format-inl.h>

template char fmt::detail::decimal_point_impl<char>(locale_ref);
template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl<char>(locale_ref);
