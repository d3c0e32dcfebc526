#ifndef MATFIT_JOBS_LINEAR_REGRESSION_STUDENT_H
#define MATFIT_JOBS_LINEAR_REGRESSION_STUDENT_H

/* The chance that Student's T with so many degrees of freedom is beyond +-t. */
double student_tails(double t, double freedom);

#endif
