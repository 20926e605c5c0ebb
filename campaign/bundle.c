#include "campaign/bundle.h"

#include "campaign/bundle_privacy.h"
#include "campaign/private_names.h"
#include "campaign/verdict.h"
#include "common/output.h"
#include "common/rundir.h"
#include "common/words.h"
#include "launch/child.h"
#include "report/bundle/contents.h"
#include "report/bundle/node_table.h"
#include "report/bundle/ticket.h"
#include "report/comparison.h"
#include "report/digested.h"

#include <glib/gstdio.h>
#include <stdio.h>
#include <sys/stat.h>

#define TAR_SECONDS 600.0

/* One run on its way into a bundle. */
typedef struct {
    const char *dir;
    Document *original;
    ScriptChoice script;
    Contents contents;
    const char *stage; /* where its copy is made */
    Document *copy;    /* reports come from this, so that they can hold nothing that it does not */
} Part;

static void part_clear(Part *part)
{
    if (part->original)
        contents_clear(&part->contents);
    g_clear_pointer(&part->original, document_free);
    g_clear_pointer(&part->copy, document_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Part, part_clear)

static bool open_part(Part *part, const char *dir, ScriptChoice script, GError **error)
{
    if (rundir_is_of_several(dir))
        return FAIL(error, "%s holds several runs; give one, such as its run-001", dir);
    part->script = script;
    part->dir = rundir_locate(dir);
    part->original = verdict_build(part->dir, error);
    if (part->original)
        part->contents = contents_choose(part->dir, part->original, script != SCRIPT_NONE);
    return part->original;
}

static bool put_file(const char *path, const char *contents, gsize length, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0777);
    return g_file_set_contents(path, contents, (gssize)length, error);
}

/* `redactor` may be NULL. */
static bool copy_file(const Part *part, Redactor *redactor, const char *from_dir, const char *file,
                      GError **error)
{
    g_autofree char *contents = NULL;
    gsize length = 0;
    if (!g_file_get_contents(say("%s/%s", from_dir, file), &contents, &length, error))
        return false;
    char *filtered = privacy_filter(part->original, file, contents, part->script);
    if (filtered) {
        g_free(contents);
        contents = filtered;
        length = strlen(contents);
    }
    /* Of the names of files, only that of a node's log tells anything. */
    const char *host = strstr(file, "/node-");
    g_autofree char *new_host = host && redactor ? redactor_text(redactor, host, -1) : NULL;
    const char *path = new_host ? say("%s/%.*s%s", part->stage, (int)(host - file), file, new_host)
                                : say("%s/%s", part->stage, file);
    g_autofree char *redacted = redactor ? redactor_file(redactor, file, contents, length) : NULL;
    return put_file(path, redacted ? redacted : contents, redacted ? strlen(redacted) : length,
                    error);
}

static bool write_node_table(const Part *part, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    node_table_write(text, part->copy, true);
    return !text->len ||
           put_file(say("%s/" BUNDLE_NODES, part->stage), text->str + 1, text->len - 1, error);
}

static bool stage_part(Part *part, const char *stage, Redactor *redactor, GError **error)
{
    const Contents *contents = &part->contents;
    part->stage = stage;
    FOR_EACH (const char, file, contents->files)
        if (!copy_file(part, redactor, part->dir, file, error))
            return false;
    const char *why = say("This bundle keeps the suspects' logs and a sample of the others. It "
                          "leaves out %" G_GINT64_FORMAT " log files; " RUNDIR_DIGEST
                          " lists them, and holds what they showed.",
                          contents->left_out_count);
    if (contents->left_out_count &&
        !(digested_write(stage, part->original, contents->left_out, why, error) &&
          copy_file(part, redactor, stage, RUNDIR_DIGEST, error)))
        return false;
    part->copy = verdict_build(stage, error);
    return part->copy && format_write_run_files(part->copy, stage, error) &&
           write_node_table(part, error);
}

static bool stage_good(Part *good, const Part *run, Redactor *redactor, GError **error)
{
    if (!stage_part(good, say("%s/" BUNDLE_GOOD, run->stage), redactor, error))
        return false;
    g_autoptr(json_t) comparison = comparison_new(good->copy, run->copy);
    g_autoptr(GString) text = g_string_new(NULL);
    comparison_to_text(text, comparison);
    return rundir_write(run->stage, BUNDLE_DIFFERENCE, text->str, error);
}

static bool write_ticket(const Part *run, const Part *good, GError **error)
{
    const char *script = say("%s/reproduce.sbatch", run->stage);
    if (!verdict_print(run->copy, render_reproducer, false, script, error))
        return false;
    g_chmod(script, 0755);
    g_autoptr(GString) text = g_string_new(NULL);
    ticket_write(text, run->stage, run->copy, good->copy);
    return rundir_write(run->stage, "ticket.md", text->str, error);
}

static bool write_checksums(const char *stage, GError **error)
{
    g_autoptr(GPtrArray) files = contents_list(stage);
    g_autoptr(GString) list = g_string_new(NULL);
    FOR_EACH (const char, file, files) {
        g_autofree char *contents = NULL;
        gsize length = 0;
        if (!g_file_get_contents(say("%s/%s", stage, file), &contents, &length, error))
            return false;
        g_autofree char *sum =
            g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)contents, length);
        g_string_append_printf(list, "%s  %s\n", sum, file);
    }
    return rundir_write(stage, "SHA256SUMS", list->str, error);
}

static bool pack(const char *scratch, const char *top, const char *output, GError **error)
{
    const char *archive = say("%s/bundle.tar.gz", scratch);
    g_autofree char *answer = child_ask(
        (const char *[]){"tar", "--create", "--use-compress-program=gzip -9n", "--sort=name",
                         "--owner=0", "--group=0", "--numeric-owner", "--force-local", "--file",
                         archive, "--directory", scratch, top, NULL},
        NULL, TAR_SECONDS, NULL, error);
    g_autofree char *bytes = NULL;
    gsize length = 0;
    if (!answer || !g_file_get_contents(archive, &bytes, &length, error) ||
        !output_write_private(output, bytes, length, error))
        return false;
    printf("Wrote %s (%s). Paste ticket.md from it into the ticket.\n", output,
           say_bytes((double)length));
    return true;
}

static bool write_mapping(const Redactor *redactor, const char *output, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_json(text, redactor_mapping(redactor));
    const char *path = say("%s.mapping.json", output);
    bool written = output_write_private(path, text->str, text->len, error);
    if (written)
        printf("The real names are in %s. Keep that to yourself.\n", path);
    return written;
}

static bool holds_script(const Part *part)
{
    return part->stage && (rundir_has(part->stage, RUNDIR_SCRIPT) ||
                           rundir_has(part->stage, RUNDIR_CAPTURED_SCRIPT));
}

static void make_bundle(const BundleOrder *order, Part *run, Part *good, GError **error)
{
    g_autofree char *scratch = g_dir_make_tmp("mpidiag-XXXXXX", error);
    if (!scratch)
        return;
    g_autofree char *id =
        g_strcanon(g_strdup(field_text(run->original->run, "id")), G_CSET_a_2_z G_CSET_DIGITS, '-');
    const char *top = say("mpidiag-%.16s", *id ? id : "run");
    g_autoptr(Redactor) redactor = order->redact ? redactor_new() : NULL;
    if (redactor)
        private_names_learn(redactor, run->dir, run->original, run->contents.files);
    if (redactor && order->good)
        private_names_learn(redactor, good->dir, good->original, good->contents.files);
    bool made = stage_part(run, say("%s/%s", scratch, top), redactor, error) &&
                (!order->good || stage_good(good, run, redactor, error)) &&
                write_ticket(run, good, error) && write_checksums(run->stage, error) &&
                pack(scratch, top, order->output, error);
    if (made)
        privacy_show_quotes(run->copy);
    if (made && order->good)
        privacy_show_quotes(good->copy);
    if (made && order->script == SCRIPT_WHOLE && (holds_script(run) || holds_script(good)))
        puts("Read the job's script in it for secrets too: masking misses some.");
    if (made && redactor)
        write_mapping(redactor, order->output, error);
    rundir_remove(scratch);
}

void bundle_make(const BundleOrder *order, GError **error)
{
    g_auto(Part) run = {0};
    g_auto(Part) good = {0};
    if (g_file_test(order->output, G_FILE_TEST_EXISTS) &&
        !g_file_test(order->output, G_FILE_TEST_IS_REGULAR)) {
        g_set_error(error, MPIDIAG_ERROR, 0, "--output: %s is not a plain file", order->output);
        return;
    }
    if (!open_part(&run, order->dir, order->script, error))
        return;
    if (order->good && !open_part(&good, order->good, order->script, error))
        g_prefix_error(error, "--good: ");
    else if (order->good && good.original->verdict > run.original->verdict)
        g_set_error(error, MPIDIAG_ERROR, 0,
                    "--good: the verdict of %s is %s, and that of %s is %s; are the two swapped?",
                    order->good, verdict_name(good.original->verdict), order->dir,
                    verdict_name(run.original->verdict));
    else
        make_bundle(order, &run, &good, error);
}
