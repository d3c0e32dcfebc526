#include "matrix/number.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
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

const char *fortran_parse(const char *at, const char *end, double *value)
{
    const char *sign = number_parse(at, end, '.', value);
    char copy[64];
    if (!sign || end - sign < 4 || (*sign != '-' && *sign != '+') || sign - at > 48)
        return sign;
    /* One digit before the point and two after it, so that a range such as 2.5-100 is no number. */
    const char *point = std::find(at, sign, '.');
    auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    if (sign - point < 3 || std::count_if(at, point, is_digit) > 1 || sign[1] == '0' ||
        std::find_if_not(sign + 1, end, is_digit) != sign + 4)
        return sign;
    char *letter = std::copy(at, sign, copy);
    *letter = 'E';
    const char *copy_end = std::copy(sign, sign + 4, letter + 1);
    double whole;
    if (number_parse(copy, copy_end, '.', &whole) != copy_end)
        return sign;
    *value = whole;
    return sign + 4;
}

char *number_format(char *at, double value)
{
    /* An index or a label is 100000, though 1e+05 is shorter. */
    bool is_whole = std::fabs(value) < 1e15 && value == std::floor(value);
#ifdef __cpp_lib_to_chars
    if (is_whole)
        return std::to_chars(at, at + NUMBER_MAX_CHARS, value, std::chars_format::fixed).ptr;
    return std::to_chars(at, at + NUMBER_MAX_CHARS, value).ptr;
#else /* RHEL 8's GCC */
    char text[NUMBER_MAX_CHARS + 1];
    for (int digits = 15;; digits++) {
        int length = std::snprintf(text, sizeof text, "%.*g", digits, value);
        if (is_whole || digits == 17 || std::strtod(text, nullptr) == value)
            return std::copy(text, text + length, at);
    }
#endif
}
