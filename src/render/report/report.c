/* render/report/report.c: the HTML around the data, the style and the script. */
#include "render/report/report.h"

#include "model/bundle.h"
#include "render/efficiency_plot.h"
#include "render/memory_plot.h"
#include "render/terminal.h"

/* The policy keeps the page from loading anything, whatever a trace holds. */
static const char head[] =
    "<!DOCTYPE html>\n"
    "<html lang=\"en\">\n"
    "<head>\n"
    "<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n";

static void put_escaped(struct rs_output *out, const char *text, struct rs_arena *arena)
{
    rs_put_markup_text(out, rs_safe_text(text ? text : "", "\n", arena));
}

/* Mail programs and file previews run no scripts, so the findings are also there as text. */
static void put_plain_findings(struct rs_output *out, const char *title,
                               const struct rs_table *findings, struct rs_arena *arena)
{
    enum {
        SHOWN_MAX = 20
    };

    rs_put(out, "<noscript>\n<h1>");
    put_escaped(out, title, arena);
    rs_put(out, "</h1>\n<ol>\n");
    for (size_t row = 0; row < findings->row_count && row < SHOWN_MAX; row++) {
        rs_put(out, "<li>");
        put_escaped(out, rs_table_get(findings, row, "message").text, arena);
        rs_put(out, "</li>\n");
    }
    rs_put(out, "</ol>\n<p>The charts and tables need JavaScript.</p>\n</noscript>\n");
}

/* The pictures of --plot, for the script to put in their sections. False if memory ran out. */
static bool put_pictures(struct rs_output *out, const struct rs_result *bundle)
{
    static const struct {
        const char *part;
        enum rs_status (*plot)(struct rs_picture, const struct rs_result *, struct rs_error *);
    } pictures[] = {{"efficiency", rs_efficiency_plot}, {"memory", rs_memory_plot}};
    bool is_whole = true;

    for (size_t index = 0; index < rs_bundle_count(bundle); index++) {
        struct rs_result part = rs_bundle_part(bundle, index);
        struct rs_error nothing_to_draw;

        for (size_t i = 0; i < RS_COUNT(pictures); i++) {
            if (strcmp(part.tables.items[0]->name, pictures[i].part) != 0)
                continue;
            rs_put_format(out, "<template id=\"picture-%s\">", pictures[i].part);
            is_whole &= pictures[i].plot((struct rs_picture){"", out}, &part, &nothing_to_draw) !=
                        RS_NO_MEMORY;
            rs_put(out, "</template>\n");
        }
    }
    return is_whole;
}

bool rs_render_report(struct rs_output *out, const struct rs_result *bundle)
{
    const struct rs_table *remarks = rs_bundle_remarks(bundle);
    const char *title = remarks->row_count > 0 ? rs_table_get(remarks, 0, "text").text : NULL;
    struct rs_arena arena = {0};

    rs_put(out, head);
    rs_put(out, "<title>");
    put_escaped(out, title, &arena);
    rs_put(out, " - rankscope</title>\n<style>\n");
    rs_put(out, (const char *)rs_report_style);
    rs_put(out, "</style>\n</head>\n<body>\n");
    put_plain_findings(out, title, rs_bundle_part(bundle, 0).tables.items[0], &arena);
    arena.failed |= !put_pictures(out, bundle);
    rs_put(out, "<script id=\"data\" type=\"application/json\">");
    rs_report_put_data(out, bundle, &arena);
    rs_put(out, "</script>\n<script>\n\"use strict\";\n");
    rs_put(out, (const char *)rs_report_script);
    rs_put(out, "</script>\n</body>\n</html>\n");

    bool is_whole = !arena.failed;
    rs_arena_free(&arena);
    return is_whole;
}
