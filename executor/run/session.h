/* One `matfit run`, from the spec to the report. */
#ifndef MATFIT_RUN_SESSION_H
#define MATFIT_RUN_SESSION_H

#include "plan/plan.h"
#include "run/devices.h"
#include "run/files/input_version.h"
#include "run/files/output.h"
#include "store/checkpoint_control.h"

struct session_request {
    struct spec_source spec; /* without a path: the spec that travelled with the job */
    const char *site_path;
    struct givens givens;
    bool quiet, prints_report;
    int argc; /* as typed from "run" on, to say how to run it again */
    char **argv;
};

struct session {
    struct session_request request;
    struct site site;
    struct spec spec;
    struct output output;
    struct scratch scratch;
    struct inputs inputs;
    struct job job;
    struct allocation allocation;
    struct planner planner;
    struct plan plan;
    struct devices devices;
    struct arena ingest_arena, arena;
    uint64_t ingest_kept_bytes;
    bool needs_rows;         /* the table was summed, and that did not serve */
    uint64_t next_mem_bytes; /* to ask for in a requeue, where the request fell short; else 0 */
    struct checkpoint_identity identity;
    struct file_marks input_marks;         /* as the run began */
    struct checkpoint *_Atomic checkpoint; /* the watchdog's thread reads it */
    json_t *result;
};

/* Returns the exit status. */
int session_run(const struct session_request *request);

/* The steps, in order. */
int session_prepare(struct session *session);
int session_execute(struct session *session);
/* Also from the watchdog's thread, with no `result`, while the job still runs. */
int session_end(struct session *session, int status, json_t *result);

/* Plans for the allocation as it is now, and tells the report. */
int session_plan(struct session *session);

/* Drops what a failed attempt left in the session, before the next. */
void session_forget_attempt(struct session *session);

/* STATUS_INPUT when an input differs from the one that the run started with. */
int session_check_inputs(struct session *session);

#endif
