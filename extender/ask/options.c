#include "extender/ask/options.h"

#include "pkg/base/printable.h"
#include "pkg/json/print.h"

struct flag kubeconfig_flag(struct ask_options *options)
{
    return (struct flag){
        .name = "kubeconfig",
        .placeholder = "FILE",
        .help = "Without it: $KUBECONFIG, then ~/.kube/config, then the pod's service account.",
        .text = &options->source.path,
    };
}

struct flag context_flag(struct ask_options *options)
{
    return (struct flag){
        .name = "context",
        .placeholder = "NAME",
        .help = "The kubeconfig context, if not the current one.",
        .text = &options->source.context,
    };
}

struct flag request_timeout_flag(struct ask_options *options)
{
    return (struct flag){
        .name = "request-timeout",
        .placeholder = "DURATION",
        .help = "How long to wait for one reply of the API server.",
        .fallback = "30s",
        .duration_ms = &options->request_timeout_ms,
    };
}

static bool check_output(const char *format, struct error *err)
{
    return text_equal(format, "text") || text_equal(format, "wide") || text_equal(format, "json") ||
           text_equal(format, "yaml") ||
           error_set(err, "must be text, wide, json or yaml, not \"%s\"", format);
}

struct flag output_flag(struct ask_options *options)
{
    return (struct flag){
        .name = "output",
        .letter = 'o',
        .placeholder = "text|wide|json|yaml",
        .help = "The format of the answer.",
        .fallback = "text",
        .check = check_output,
        .text = &options->output,
    };
}

static bool check_namespace(const char *name, struct error *err)
{
    size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");

    return (!name[len] && len <= 63 && name[0] != '-' && name[len - 1] != '-') ||
           error_set(err, "\"%s\" is not the name of a namespace", name);
}

struct flag install_namespace_flag(struct ask_options *options)
{
    return (struct flag){
        .name = "install-namespace",
        .placeholder = "NAME",
        .help = "Consider only the Muster that is installed there.",
        .check = check_namespace,
        .text = &options->install_namespace,
    };
}

struct flag namespace_flag(struct ask_options *options)
{
    return (struct flag){
        .name = "namespace",
        .letter = 'n',
        .placeholder = "NAME",
        .help = "The namespace, if not that of the context.",
        .check = check_namespace,
        .text = &options->namespace,
    };
}

struct flag show_nodes_flag(struct ask_options *options)
{
    return (struct flag){
        .name = "show-nodes",
        .help = "Name the nodes that would take each kind of pod, and those that would not.",
        .on = &options->show_nodes,
    };
}

bool ask_wants_data(const struct ask_options *options)
{
    return text_equal(options->output, "json") || text_equal(options->output, "yaml");
}

void ask_print_data(const struct ask_options *options, json_t *value)
{
    char *document = NULL;
    size_t len = 0;
    FILE *draft = open_memstream(&document, &len);
    struct buf shown = {0};

    if (!draft)
        abort();
    if (text_equal(options->output, "yaml"))
        print_yaml(value, draft);
    else
        print_json(value, draft);
    fclose(draft);
    printable_put_json(&shown, (struct str){document, len});
    fputs(buf_text(&shown), stdout);
    buf_release(&shown);
    free(document);
    json_decref(value);
}
