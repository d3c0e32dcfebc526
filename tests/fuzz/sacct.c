/* The readers of sacct's and sstat's rows, and every format of the review that they lead to. The
 * input is sacct's text, with '|' as its separator, and after a '\f', sstat's. */
#include "accounting/sacct.h"
#include "page/page.h"
#include "seff/export.h"

#include <locale.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    setlocale(LC_CTYPE, "C.UTF-8");
    return !freopen("/dev/null", "w", stdout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct review review = {.window = {0, 2e9}, .sums_peaks = size % 2, .is_survey = size % 3 == 0};
    char *steps = review_keep(&review, strndup((const char *)data, size));
    sacct_read(&review.runs, strsep(&steps, "\f"), "|", size % 2);
    runs_arrange(&review.runs);
    if (steps)
        sstat_read(&review.runs, steps);
    for (size_t i = 0; i < review.runs.count; i++)
        run_assess(&review.runs.items[i], review.window, true);
    struct review_totals totals;
    if (!totals_find(&totals, &review.runs)) {
        show_review(size % 5 ? &TEXT_PAGE : &HTML_PAGE, &review, &totals, 3);
        write_json(&review, &totals);
        write_csv(&review);
    }
    totals_free(&totals);
    review_free(&review);
    failure_clear();
    return 0;
}
