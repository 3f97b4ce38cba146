/* The Findings panel, which shows what `emberline explain` says. One finding is shown in full: the
 * selected one, or else the first. */
#include "state/panels/parts.h"

enum { MOST_HOT_LINES = 3 };

#define LEAST_HOT_SHARE 0.05

static void add_share(struct sheet *sheet, const char *name, double share, uint32_t colour)
{
    struct sheet_row *row = sheet_row(sheet, name, units_share(share).text);
    row->share = share;
    row->colour = colour;
}

static void add_shares(struct sheet *sheet, const struct diagnosis *diagnosis)
{
    const enum cause *order = diagnosis->ranked;

    sheet_section(sheet, SECTION_TABLE, "The cores' time", "lr", NULL);
    add_share(sheet, "useful", diagnosis->useful, STATE_RUNNING);
    for (uint32_t i = 0; i < CAUSE_COUNT && diagnosis->losses[order[i]] >= 0.0005; i++)
        add_share(sheet, cause_name(order[i]), diagnosis->losses[order[i]], cause_colour(order[i]));
}

static void add_button(struct sheet *sheet, struct label text, struct target target)
{
    struct sheet_row *row = sheet_row(sheet, text.text);
    row->is_button = true;
    row->target = target;
}

static void add_buttons(struct sheet *sheet, const struct told_finding *told, uint32_t number)
{
    const struct finding *finding = &told->figures;
    const int64_t worst_ns = finding->worst.to_ns - finding->worst.from_ns;

    if (told->stacks->len > 0)
        add_button(sheet, label_of("Flame graph"),
                   (struct target){.kind = TARGET_FINDING_CODE, .finding = number});
    if (worst_ns > 0)
        add_button(
            sheet, label_of("Worst: %s", units_time((double)worst_ns).text),
            target_time(finding->worst.from_ns, finding->worst.to_ns, finding->worst_thread));
    for (uint32_t i = 0; i < MIN(finding->code_count, MOST_HOT_LINES); i++) {
        const struct hot_line *hot = &finding->code[i];
        if (hot->share >= LEAST_HOT_SHARE && hot->place.line != 0)
            add_button(sheet,
                       label_of("%s %s", line_label(hot->place).text, units_share(hot->share).text),
                       target_source(hot->place, finding->process));
    }
}

static void add_finding(struct sheet *sheet, const struct view *view,
                        const struct diagnosis *diagnosis, uint32_t number)
{
    const struct told_finding *told = &diagnosis->findings.items[number];
    const bool in_full = number == (view->finding != NO_FINDING ? view->finding : 0);
    const struct label gain = label_of(" Without this loss the run would take %s.",
                                       units_time((double)told->figures.predicted_ns).text);
    g_autofree char *title = finding_title(diagnosis, number);
    g_autofree char *why = /* the verdict has given the first one's reason */
        number == 0 ? g_strdup("")
                    : g_strdup_printf("%c%s.", g_ascii_toupper(told->reason[0]), told->reason + 1);
    g_autofree char *advice =
        g_strconcat("Try: ", told->advice, told->figures.predicted_ns > 0 ? gain.text : "", NULL);
    struct sheet_row *row = sheet_row(sheet, title, why, in_full ? told->evidence : NULL, advice);

    row->target = (struct target){.kind = TARGET_FINDING, .finding = number};
    row->highlighted = number == view->finding;
    row->colour = cause_colour(told->figures.cause);
    if (in_full)
        add_buttons(sheet, told, number);
}

struct sheet *ask_for_diagnosis(struct view *view, struct document *document)
{
    if (view->selected ? view->jobs.slots[JOB_FINDINGS] != NULL : document->began_diagnosis)
        return NULL;
    struct sheet *offer = offer_if_slow(view, document, EAGER_DIAGNOSIS_EVENTS);
    if (offer == NULL && view->selected) {
        diagnosis_start_for_range(view);
    } else if (offer == NULL) {
        document->wants_diagnosis = true;
        documents_analyse(view);
    }
    return offer;
}

struct sheet *make_findings(struct view *view, struct document *document)
{
    const struct diagnosis *diagnosis = view_diagnosis(view);
    if (diagnosis == NULL)
        return ask_for_diagnosis(view, document);

    struct sheet *sheet = sheet_create();
    if (diagnosis->failure != NULL) {
        sheet_note(sheet, diagnosis->failure);
        return sheet;
    }
    add_shares(sheet, diagnosis);
    sheet_section(sheet, SECTION_PROSE, "", "", NULL);
    sheet_row(sheet, diagnosis->verdict);
    for (uint32_t i = 0; i < diagnosis->findings.count; i++)
        add_finding(sheet, view, diagnosis, i);
    for (guint i = 0; i < diagnosis->notes->len; i++)
        sheet_row(sheet, "", diagnosis->notes->pdata[i]);
    return sheet;
}
