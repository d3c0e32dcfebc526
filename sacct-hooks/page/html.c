/* One self-contained page: no scripts, and nothing fetched. */
#include "page/page.h"
#include "text/escape.h"

#include <math.h>

static const char STYLES[] =
    ":root{color-scheme:light dark;--ink:#1c2430;--soft:#5b6675;--rule:#dde2e9;--paper:#fff;"
    "--wash:#f2f4f7;--blue:#2b6cb8;--green:#238356;--amber:#c7850a;--red:#c8372d;--violet:#7a55c0}"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ee;--soft:#9aa5b4;--rule:#364050;"
    "--paper:#161b22;--wash:#222a35;--blue:#5b9be0;--green:#45b381;--red:#ee6a5f}}"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:900px;margin:24px auto;padding:0 16px;overflow-wrap:anywhere}"
    "h1{font-size:14px;font-weight:500;color:var(--soft);margin:0}"
    "hr{border:0;border-top:1px solid var(--rule);margin:28px 0}"
    "h2{font-size:15px;margin:18px 0 6px}"
    ".verdict{font-size:22px;font-weight:600;line-height:1.3;margin:4px 0 14px}"
    ".bad{color:var(--red)}.note{color:var(--soft)}"
    ".advice{border-left:4px solid var(--amber);background:var(--wash);padding:8px 12px;margin:6px "
    "0}"
    "pre{background:var(--wash);padding:10px 12px;white-space:pre-wrap;font-size:13px}"
    "table{border-collapse:collapse;margin:18px 0;width:100%;font-variant-numeric:tabular-nums}"
    "td,th{padding:3px 10px 3px 0;text-align:left;border-bottom:1px solid var(--rule)}"
    "th{color:var(--soft);font-weight:500}.lines th{white-space:pre;width:1%}"
    ".wide{overflow-x:auto}.wide td,.wide th{white-space:nowrap}.n{text-align:right}"
    ".lines .n{width:1%;white-space:nowrap}"
    ".track{width:130px;height:9px;background:var(--rule)}.track div{height:100%}"
    ".stack{display:flex;height:26px}.key{margin:6px 0;font-size:13px}"
    ".key span{margin-right:16px;white-space:nowrap}"
    ".key i{display:inline-block;width:10px;height:10px;margin-right:5px}"
    "svg{width:100%;display:block}svg text{font-size:12px;fill:var(--soft)}";

static const char SURVEY_STYLES[] =
    "body{max-width:1080px}h1{font-size:26px;font-weight:650;color:var(--ink)}"
    ".verdict{font-size:18px;font-weight:400}h2{font-size:19px;margin:34px 0 8px}"
    "h3{font-size:15px;margin:30px 0 0}h3 a{font-weight:400;font-size:13px;margin-left:8px}"
    "h3:target{color:var(--blue)}h3+.note{margin:2px 0;font-size:13px}a{color:var(--blue)}"
    "table{margin:8px 0}.wide{font-size:14px}.wide .free{white-space:normal;min-width:14em}"
    ".n+td:not(.n),.n+th:not(.n){padding-left:12px}"
    ".pair{display:flex;flex-wrap:wrap;margin-top:18px}.pair svg{flex:1 1 380px;width:auto}"
    "circle{fill:var(--blue);fill-opacity:.5;stroke:var(--paper)}circle.poor{fill:var(--red)}";

static const char *open_block;

/* `closing` is a constant, so that consecutive lines share one block. */
static bool enter(const char *closing)
{
    bool is_new = open_block != closing;
    if (open_block && is_new)
        fputs(open_block, stdout);
    open_block = closing;
    return is_new;
}

void html_element(const char *opening, const char *text, const char *closing)
{
    fputs(opening, stdout);
    put_html(stdout, text);
    fputs(closing, stdout);
}

void html_chart_label(double x, double y, const char *anchor, const char *text)
{
    printf("<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    html_element("", text, "</text>\n");
}

static void open_page(const char *title, bool is_survey)
{
    fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none';style-src 'unsafe-inline'\">\n",
          stdout);
    html_element("<title>", title, "</title>\n");
    printf("<style>%s%s</style>\n<body>\n", STYLES, is_survey ? SURVEY_STYLES : "");
    if (is_survey)
        html_element("<h1 id=\"top\">", title, "</h1>\n");
}

void html_end_block(void)
{
    enter(NULL);
}

static void section(const char *heading, const char *anchor, size_t number)
{
    enter(NULL);
    if (anchor)
        printf("<h3 id=\"%s-%zu\">", anchor, number);
    html_element(anchor ? "" : "<h2>", heading,
                 anchor ? " <a href=\"#top\">top</a></h3>\n" : "</h2>\n");
}

static void open_run(const struct job_run *run, bool is_first)
{
    enter(NULL);
    fputs(is_first ? "" : "<hr>\n", stdout);
    html_element(run->in_slurm ? "<h1>Job " : "<h1>Report ", run->id, "");
    if (*run->user)
        html_element(" &middot; ", run->user, "");
    if (*run->node_list && !isnan(run->start))
        html_element(" &middot; ", run->node_list, "");
    if (!isnan(run->start))
        html_element(" &middot; ", word_date(run->start).text, "");
    puts("</h1>");
}

static void paragraph(enum style style, const char *text)
{
    static const char *const TAGS[][2] = {[STYLE_SLURM] = {"", "\n"},
                                          [STYLE_GOOD] = {"<p class=\"verdict\">", "</p>\n"},
                                          [STYLE_BAD] = {"<p class=\"verdict bad\">", "</p>\n"},
                                          [STYLE_HEADING] = {"<h2>", "</h2>\n"},
                                          [STYLE_ADVICE] = {"<p class=\"advice\">", "</p>\n"},
                                          [STYLE_COMMAND] = {"<pre>", "</pre>\n"},
                                          [STYLE_NOTE] = {"<p class=\"note\">", "</p>\n"}};
    static const char SLURM_END[] = "</pre>\n";
    if (enter(style == STYLE_SLURM ? SLURM_END : NULL) && style == STYLE_SLURM)
        fputs("<h2>As seff has it</h2>\n<pre>", stdout);
    html_element(TAGS[style][0], text, TAGS[style][1]);
}

static void put_line(const struct line *line)
{
    static const char *const COLOURS[] = {[GRADE_NONE] = "blue",
                                          [GRADE_POOR] = "red",
                                          [GRADE_FAIR] = "amber",
                                          [GRADE_GOOD] = "green"};
    static const char LINES_END[] = "</table>\n";
    if (enter(LINES_END))
        puts("<table class=\"lines\">");
    html_element("<tr><th>", line->label, "</th>");
    bool has_bar = isfinite(line->share) && line->share >= 0;
    if (has_bar) {
        printf("<td class=\"n\"><div class=\"track\"><div style=\"width:%.1f%%;"
               "background:var(--%s)\"></div></div></td>",
               100 * fmin(line->share, 1), COLOURS[line_grade(line)]);
        html_element("<td class=\"n\">", word_percent(line->share).text, "</td>");
    }
    html_element(has_bar ? "<td>" : "<td colspan=\"3\">", line->text.text, "</td></tr>\n");
}

static void put_listing(const struct listing *listing)
{
    enter(NULL);
    fputs("<div class=\"wide\"><table>\n<tr>", stdout);
    for (const char *const *title = listing->titles; *title; title++)
        html_element(**title == '>' ? "<th class=\"n\">" : "<th>", *title + (**title == '>'),
                     "</th>");
    for (size_t index = 0; index < listing->rows; index++) {
        struct listing_row row;
        listing_row(&row, listing, index);
        fputs("</tr>\n<tr>", stdout);
        for (int i = 0; listing->titles[i]; i++) {
            bool links = !i && listing->anchor;
            fputs(listing->titles[i][0] == '>' ? "<td class=\"n\">"
                  : listing->titles[i + 1]     ? "<td>"
                                               : "<td class=\"free\">",
                  stdout);
            if (links)
                printf("<a href=\"#%s-%zu\">", listing->anchor, index);
            html_element("", row.texts[i], links ? "</a></td>" : "</td>");
        }
    }
    puts("</tr>\n</table></div>");
}

static void close_page(void)
{
    enter(NULL);
    puts("</body>\n</html>");
}

const struct page HTML_PAGE = {false,     true,     open_page,   section,   open_run,
                               paragraph, put_line, put_listing, close_page};
