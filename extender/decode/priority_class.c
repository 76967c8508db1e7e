#include "extender/decode/priority_class.h"

#include "extender/decode/decoder.h"

bool decode_priority_class(struct str json, struct arena *arena, struct priority_class_info *info,
                           struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};
    int32_t value = 0;
    bool never_preempts = false;

    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);) {
        if (str_is(m.key, "value"))
            value = decode_int32(&d);
        else if (str_is(m.key, "preemptionPolicy"))
            never_preempts = decode_never_preempts(&d);
    }
    *info = (struct priority_class_info){.name = meta.name};
    if (!decoder_end_named(&d, &meta, err))
        return false;
    info->value = value;
    info->never_preempts = never_preempts;
    return true;
}
