#include "matrix/number.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <fast_float/fast_float.h>

namespace
{

/* Reads the number again, with E for the D at `letter`. */
[[gnu::noinline]] const char *parse_fortran(const char *at, const char *letter, const char *end,
                                            fast_float::parse_options options, double *value)
{
    char copy[96];
    size_t mantissa = letter - at, length = std::min<size_t>(end - at, mantissa + 8);
    if (length > sizeof copy)
        return letter;
    std::memcpy(copy, at, length);
    copy[mantissa] = 'E';
    return at + (fast_float::from_chars_advanced(copy, copy + length, *value, options).ptr - copy);
}

} // namespace

[[gnu::flatten]] const char *number_parse(const char *at, const char *end, char decimal,
                                          double *value)
{
    if (end - at > 1 && at[0] == '+' && at[1] != '-')
        at++;
    fast_float::parse_options options{fast_float::chars_format::general, decimal};
    auto result = fast_float::from_chars_advanced(at, end, *value, options);
    if (result.ec == std::errc::invalid_argument)
        return nullptr;
    if (result.ptr < end && (*result.ptr | 0x20) == 'd')
        return parse_fortran(at, result.ptr, end, options, value);
    return result.ptr;
}

char *number_format(char *at, double value)
{
    /* An index or a label is 100000, though 1e+05 is shorter. */
    if (std::fabs(value) < 1e15 && value == std::floor(value))
        return std::to_chars(at, at + NUMBER_MAX_CHARS, value, std::chars_format::fixed).ptr;
    return std::to_chars(at, at + NUMBER_MAX_CHARS, value).ptr;
}
