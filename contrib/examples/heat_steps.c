/* Usage: heat_steps DIR N STEPS. Backward Euler for the heat equation: each step solves A u' = u
 * with the double-precision factors of order N kept in DIR. Prints u, which starts as ones. */
#define _POSIX_C_SOURCE 200809L
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct server {
    pid_t pid;
    FILE *requests, *answers;
};

static void die(const char *what)
{
    fprintf(stderr, "heat_steps: %s\n", what);
    exit(1);
}

static struct server server_start(const char *dir)
{
    int in[2], out[2];
    pid_t pid = pipe(in) || pipe(out) ? -1 : fork();
    if (pid < 0)
        die("cannot start matfit");
    if (!pid) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        close(in[1]);
        close(out[0]);
        execlp("matfit", "matfit", "solve", dir, (char *)NULL);
        perror("matfit");
        _exit(127);
    }
    close(in[0]);
    close(out[1]);
    signal(SIGPIPE, SIG_IGN);
    return (struct server){pid, fdopen(in[1], "w"), fdopen(out[0], "r")};
}

/* When it fails, matfit has said why on stderr. */
static void server_solve(struct server server, double *u, size_t n)
{
    if (fwrite(u, sizeof *u, n, server.requests) < n || fflush(server.requests) ||
        fread(u, sizeof *u, n, server.answers) < n)
        die("no solution");
}

static void server_stop(struct server server)
{
    int status = 0;
    fclose(server.requests);
    if (waitpid(server.pid, &status, 0) < 0 || status)
        die("matfit failed");
    fclose(server.answers);
}

int main(int argc, char **argv)
{
    size_t n = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    double *u = n ? calloc(n, sizeof *u) : NULL;
    if (!u)
        die("usage: heat_steps DIR N STEPS");
    for (size_t i = 0; i < n; i++)
        u[i] = 1;
    struct server server = server_start(argv[1]);
    for (long step = strtol(argv[3], NULL, 10); step > 0; step--)
        server_solve(server, u, n);
    server_stop(server);
    for (size_t i = 0; i < n; i++)
        printf("%.17g\n", u[i]);
    free(u);
    return 0;
}
