#include "report/bundle/ticket.h"

#include "common/cases.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/words.h"
#include "report/bundle/block.h"
#include "report/bundle/node_table.h"

enum { MAX_FINDINGS = 20, MAX_PASSED_STEPS = 24, MAX_OUTPUT_LINES = 12, MAX_QUOTED_LINES = 40 };

/* A section is left out where it would be empty. */
static void write_section(GString *out, const char *title, GString *body)
{
    if (body->len)
        g_string_append_printf(out, "\n## %s\n%s%s", title, *body->str == '\n' ? "" : "\n",
                               body->str);
    g_string_truncate(body, 0);
}

static const char *say_subject(const Document *document)
{
    const Finding *first = document_first_problem(document);
    if (!first && document_is_of_job(document))
        return document_headline(document);
    const char *library = field_text(document->run, "library");
    const char *where = first ? finding_where(first) : "";
    return say("%s%s%s%s%s", first ? first->name : "MPI test passed", *where ? " on " : "", where,
               *library ? " with " : "", library);
}

static void write_finding(GString *out, const Finding *finding)
{
    g_autofree char *word =
        g_ascii_strup(finding->muted ? "muted" : severity_name(finding->severity), -1);
    g_string_append_c(out, '\n');
    block_line(out, say("%s: %s %s", word, finding->name, finding_where(finding)));
    block_paragraph(out, finding->summary);
    FOR_EACH (const char, detail, finding->details)
        block_paragraph(out, detail);
    block_paragraph(out, finding_say_history(finding));
    if (*finding->advice)
        block_paragraph(out, say("Try: %s", finding->advice));
}

static void write_findings(GString *out, const Document *document)
{
    int count = 0;
    FOR_EACH (const Finding, finding, document->findings)
        if ((finding->severity > SEVERITY_INFO || finding->muted) && count++ < MAX_FINDINGS)
            write_finding(out, finding);
    if (count > MAX_FINDINGS)
        g_string_append_printf(out, "\n%d more findings are in summary.json.\n",
                               count - MAX_FINDINGS);
}

static void write_notes(GString *out, const Document *document, bool gaps)
{
    FOR_EACH (const Finding, finding, document->findings)
        if (finding->severity == SEVERITY_INFO && !finding->muted &&
            (finding->code == CODE_NOT_CHECKED) == gaps)
            block_paragraph(out, say("%s%s%s", finding->summary, *finding->advice ? " Try: " : "",
                                     finding->advice));
}

static void write_failing_step(GString *out, const Document *document)
{
    const Finding *first = document_first_problem(document);
    for (size_t i = 0; first && i < json_array_size(document->steps); i++) {
        const json_t *step = json_array_get(document->steps, i);
        if (!finding_has_step(first, field_int_or(step, "id", 0)) ||
            !json_object_get(step, "command"))
            continue;
        g_string_append(out, "\nThe first step that showed it was started with:\n\n");
        block_line(out, say_command(json_object_get(step, "command")));
        break;
    }
    first = first && first->effects->len ? first->effects->pdata[0] : first;
    g_autoptr(json_t) evidence = first ? value_to_json(first->evidence) : NULL;
    const json_t *lines = json_object_get(evidence, "output");
    for (size_t i = 0; i < MIN(json_array_size(lines), MAX_OUTPUT_LINES); i++) {
        g_string_append(out, i ? "" : "\nThe launcher printed:\n\n");
        block_line(out, say_value(json_array_get(lines, i)));
    }
    if (first) {
        g_string_append(out, "\nTo see it again, from the unpacked bundle:\n\n");
        block_line(out, "sbatch reproduce.sbatch");
    }
}

static void write_what_worked(GString *out, const Document *document)
{
    const json_t *lists[] = {document->steps, document->retests};
    int shown = 0;
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (size_t i = 0; i < json_array_size(lists[list]) && shown < MAX_PASSED_STEPS; i++) {
            const json_t *step = json_array_get(lists[list], i);
            if (!field_is(step, "status", "pass") || (list && !json_object_get(step, "parent")))
                continue;
            block_line(out, say("%s, on %s", document_step_title(step), field_text(step, "hosts")));
            shown++;
        }
    }
    int healthy = 0;
    FOR_EACH_ITEM (const LinkVerdict, link, document->result->links)
        healthy += link->state == LINK_OK;
    if (healthy)
        block_line(out, say("MPI messages between %d pair%s of nodes", healthy, plural(healthy)));
    g_string_append(out, shown || healthy ? "" : "No step passed.\n");
}

/* A row for each value that the fact has, with its nodes. */
static void write_fact(GString *out, const Document *document, const char *fact)
{
    g_autoptr(json_t) values = document_hosts_by_value(document, fact);
    const char *value = NULL;
    json_t *names = NULL;
    json_object_foreach (values, value, names) {
        g_autoptr(GPtrArray) hosts = interned_texts(names);
        block_row(out, fact, say("%s, on %s", value, say_hosts(hosts)));
    }
}

static void write_versions(GString *out, const Document *document)
{
    static const char *const of_run[][2] = {{"job", "Job id"},        {"started", "Started"},
                                            {"hosts", "Nodes"},       {"library", "MPI"},
                                            {"launcher", "Launcher"}, {"version", "mpidiag"}};
    static const char *const of_job[][2] = {
        {"cluster", "Cluster"}, {"partition", "Partition"}, {"reservation", "Reservation"},
        {"qos", "QOS"},         {"account", "Account"},     {"user", "User"}};
    static const char *const of_shell[][2] = {
        {"modules", "Modules"}, {"path", "PATH"}, {"ld_library_path", "LD_LIBRARY_PATH"}};
    const json_t *context = json_object_get(document->run, "context");
    for (size_t i = 0; i < G_N_ELEMENTS(of_run); i++)
        block_row(out, of_run[i][1], field_text(document->run, of_run[i][0]));
    for (const char *const *fact =
             (const char *[]){"MPI library", "MPI build", "kernel", "CPU model", NULL};
         *fact; fact++)
        write_fact(out, document, *fact);
    for (size_t i = 0; i < G_N_ELEMENTS(of_job); i++)
        block_row(out, of_job[i][1], field_text(context, of_job[i][0]));
    for (size_t i = 0; i < G_N_ELEMENTS(of_shell) && !document_is_of_job(document); i++) {
        const char *value = field_text(context, of_shell[i][0]);
        block_row(out, of_shell[i][1], *value ? value : "none");
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(context, "environment"), name, value)
        if (!document_setting_is_incidental(name))
            block_row(out, name, say_value(value));
}

static void quote_file(GString *out, const char *dir, const char *file)
{
    g_autofree char *text = rundir_read_text(dir, file);
    block_lines(out, text ? text : "", MAX_QUOTED_LINES, file);
}

static void write_good_run(GString *out, const char *dir, const Document *good)
{
    block_paragraph(
        out, say("Its verdict was %s: %s.", verdict_name(good->verdict), document_headline(good)));
    block_paragraph(out, document_byline(good));
    g_string_append(out, "\nFrom that run to this one:\n\n");
    quote_file(out, dir, BUNDLE_DIFFERENCE);
}

static void write_attachments(GString *out, const char *dir, const Document *document)
{
    bool of_job = document_is_of_job(document);
    const char *const files[][2] = {
        {RUNDIR_PAGE, of_job ? "the whole report, with the stacks of a running job"
                             : "the whole report, with plots and evidence"},
        {"reproduce.sbatch", of_job ? "a test of the job's nodes; it does not run the job"
                             : document_first_problem(document)
                                 ? "the smallest failing step, on the suspect nodes"
                                 : "the run's first step"},
        {RUNDIR_SCRIPT, "the job's script"},
        {RUNDIR_CAPTURED_SCRIPT, "the job's script"},
        {BUNDLE_NODES, "all that was read of the nodes above"},
        {RUNDIR_CONTEXT "/",
         of_job ? "SLURM's settings"
                : "the MPI library's configuration; the first node's lstopo and network"},
        {RUNDIR_STEPS "/",
         of_job ? "the samples of each node"
                : "each step's command, output and rank logs, and the nodes' topology"},
        {LIBRARY_DIR "/", "a program in C for each fault of the library"},
        {BUNDLE_GOOD "/", "the run to compare with, in the same form"},
        {BUNDLE_DIFFERENCE, "what differs between the two runs"}};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (rundir_has(dir, files[i][0]))
            g_string_append_printf(out, "- %s: %s\n", files[i][0], files[i][1]);
    if (*field_text(document->run, "left_out"))
        g_string_append_printf(out, "\n%s\n", harmless_text(field_text(document->run, "left_out")));
}

void ticket_write(GString *out, const char *dir, const Document *document, const Document *good)
{
    bool of_job = document_is_of_job(document);
    g_string_append_printf(
        out, "Subject: %s\n\nWe %s with mpidiag: %s.\n", harmless_text(say_subject(document)),
        of_job ? "looked at a job" : "tested MPI", harmless_text(document_headline(document)));
    g_autoptr(GString) body =
        g_string_new(of_job || document_first_problem(document) ? "" : "Nothing.\n");
    write_findings(body, document);
    if (!of_job)
        write_failing_step(body, document);
    write_section(out, "What failed", body);
    if (of_job)
        write_notes(body, document, false);
    else
        write_what_worked(body, document);
    write_section(out, of_job ? "What was seen" : "What did work", body);
    node_table_write(body, document, false);
    write_section(out, "The nodes", body);
    if (good)
        write_good_run(body, dir, good);
    write_section(out, "A good run", body);
    write_notes(body, document, true);
    write_section(out, "Not checked", body);
    write_versions(body, document);
    write_section(out, "Job and versions", body);
    quote_file(body, dir, RUNDIR_SLURM_SETTINGS);
    write_section(out, "SLURM's settings", body);
    write_attachments(body, dir, document);
    write_section(out, "Attached", body);
}
