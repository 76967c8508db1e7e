/* The input is a document that `doctor` searches for gates. It is also tried as a container. */
#include "extender/doctor/container.h"
#include "extender/doctor/gate.h"
#include "extender/doctor/gate_settings.h"
#include "pkg/json/testing/mutate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *document = json_loadb((const char *)data, size, 0, NULL);
    struct gate_settings settings = {0};
    struct arena arena = {0};
    double seconds = 0;

    if (!document)
        return 0;
    int release = release_of(container_image_tag(document, &arena));

    gate_settings_find(document, &arena, &settings);
    VEC_EACH (setting, &settings)
        fuzz_expect(setting->path && gate_state_name(gate_default(setting->name, release)),
                    "a setting has a place and a default");
    go_duration_seconds(container_flag(document, "timeout", &arena), &seconds);
    fuzz_expect(seconds >= 0, "a duration is not negative");
    VEC_RELEASE(&settings);
    arena_release(&arena);
    json_decref(document);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_json(data, size, room, seed);
}
