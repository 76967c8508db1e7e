/* The input is a file for `fit`. */
#include "extender/forecast/workload.h"
#include "pkg/base/testing/fuzz_file.h"
#include "pkg/json/testing/mutate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file file = fuzz_file_open(data, size);
    struct manifests manifests = {0};
    struct pod_templates templates = {0};
    struct error err = {0};
    bool ok = manifests_read(&manifests, file.path, &err);

    for (size_t i = 0; ok && i < manifests.len; i++) {
        ok = workload_read(&manifests.items[i], &templates, &err);
        json_decref(workload_as_applied(&manifests.items[i], &templates));
    }
    fuzz_expect(ok || err.text[0] != '\0', "a refusal has a reason");
    for (size_t i = 0; ok && i < templates.len; i++)
        fuzz_expect(templates.items[i].count <= MOST_PODS_OF_A_WORKLOAD &&
                        workload_pod_name(&templates.items[i], 0, &templates.arena),
                    "pods are not too many, and have names");
    pod_templates_release(&templates);
    manifests_release(&manifests);
    close(file.fd);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_json(data, size, room, seed);
}
