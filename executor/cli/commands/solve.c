#include "base/sizes.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"
#include "run/kept_factors.h"

#include <complex.h>
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static int check_finite(struct view b, intmax_t number)
{
    for (int64_t row = view_within(b, DBL_MAX) ? b.rows : 0; row < b.rows; row++) {
        double complex value = view_get(b, row, 0);
        if (!isfinite(creal(value)) || !isfinite(cimag(value)))
            return fail(STATUS_INPUT, "stdin: vector %jd, entry %jd: not a finite %s", number,
                        (intmax_t)row + 1, element_name(b.type));
    }
    return STATUS_OK;
}

/* A pipe that holds a whole vector spares both ends a wait for each 64K. */
static void widen_pipe(int descriptor, struct view vector)
{
    int bytes = (int)min64(vector.rows * element_size(vector.type), MIB);
    if (bytes > fcntl(descriptor, F_GETPIPE_SZ))
        fcntl(descriptor, F_SETPIPE_SZ, bytes);
}

/* Sets `ended` where the input ends between two requests. */
static int read_request(const struct kept_factors *factors, intmax_t number, bool *adjoint,
                        bool *ended)
{
    int tag = factors->has_adjoint ? getchar() : 'N';
    if (tag != EOF && tag != 'N' && tag != 'C')
        return fail(STATUS_INPUT, "stdin: vector %jd has the byte %d before it, not N or C", number,
                    tag);
    *adjoint = tag == 'C';
    struct view b = *adjoint ? factors->x : factors->b;
    size_t bytes = b.rows * element_size(b.type),
           got = tag == EOF ? 0 : fread(b.data, 1, bytes, stdin);
    if (ferror(stdin))
        return fail_errno(STATUS_SYSTEM, "stdin: cannot read");
    *ended = factors->has_adjoint ? tag == EOF : !got;
    if (*ended)
        return STATUS_OK;
    if (got < bytes)
        return fail(STATUS_INPUT,
                    "stdin: vector %jd ends after %zu bytes; each is %jd %s values, %zu bytes",
                    number, got, (intmax_t)b.rows, element_name(b.type), bytes);
    return check_finite(b, number);
}

static int serve(struct kept_factors *factors)
{
    struct solver *solver = factors->solver;
    widen_pipe(STDIN_FILENO, factors->b);
    widen_pipe(STDOUT_FILENO, factors->x);
    TRY(solver_start(solver, solver->factors, &factors->run));
    for (intmax_t number = 1;; number++) {
        bool adjoint = false, ended = false;
        TRY(read_request(factors, number, &adjoint, &ended));
        if (ended)
            return STATUS_OK;
        struct view x = adjoint ? factors->b : factors->x;
        TRY(adjoint ? adjoint_solve(&factors->adjoint, solver, factors->x, x)
                    : kept_solve(solver, factors->b, x));
        if (fwrite(x.data, element_size(x.type), x.rows, stdout) < (size_t)x.rows)
            return fail_errno(STATUS_SYSTEM, "stdout: cannot write");
    }
}

static int solve_main(int argc, char **argv)
{
    static struct kept_factors factors;
    const struct own_option own[] = {{"tagged", &factors.has_adjoint, NULL}, {0}};
    struct options options;
    TRY(options_parse(&options, argc, argv, (struct syntax){own, TAKES_RESOURCES, 1, 1}));
    if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO))
        return fail(STATUS_INPUT, "solve reads and writes raw bytes; give it pipes or files");
    /* One system call for each vector, and a reader that leaves is an error like any other. */
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGPIPE, SIG_IGN);
    int status = kept_factors_open(&factors, options.operands[0], 1, &options.givens, options.site);
    if (!status)
        status = serve(&factors);
    kept_factors_close(&factors);
    return status;
}

const struct command solve_command = {
    "answer one vector at a time with kept factors",
    "Usage: matfit solve DIR [OPTION...]\n\n"
    "Loads the factors kept in DIR, an earlier job's output folder. Then, until the end of stdin,\n"
    "it reads a vector b and writes the solution of A x = b. Vectors are raw little-endian values\n"
    "of the type that DIR/factors/manifest.json gives as dtype.\n\n"
    "Options:\n"
    "  --tagged         a letter precedes each vector: N for A x = b, or C for the adjoint, A^H x "
    "= b\n" RESOURCE_OPTIONS_HELP "\n"
    "Examples:\n"
    "  matfit solve results <b.bin >x.bin\n"
    "  matfit solve results --device gpu <requests >answers\n",
    solve_main};
