#ifndef MATFIT_BASE_DURATION_H
#define MATFIT_BASE_DURATION_H

struct duration_text {
    char text[24];
};

/* For people: "0.25 s", "42 s", "11 min", "3.5 h", "2.1 d". */
struct duration_text duration_text(double seconds);

#endif
