#include "extender/decode/namespace.h"

#include "extender/decode/decoder.h"

bool decode_namespace(struct str json, struct arena *arena, struct namespace_info *info,
                      struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};

    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);)
        continue;
    *info = (struct namespace_info){.name = meta.name};
    info->labels = text_map_labels(meta.labels, arena, &info->n_labels);
    return decoder_end_named(&d, &meta, err);
}
