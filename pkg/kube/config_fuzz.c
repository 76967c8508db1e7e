/* Loading runs no plugin and opens no connection. It covers the YAML reader too. */
#include "pkg/base/testing/fuzz_file.h"
#include "pkg/json/testing/mutate.h"
#include "pkg/kube/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file file = fuzz_file_open(data, size);
    struct error err = {0};
    struct kube_config *config =
        kube_config_load(&(struct kube_config_source){.path = file.path}, &err);

    fuzz_expect(config ? !text_is_empty(config->server) && config->namespace : err.text[0] != '\0',
                "there is a server, or else a reason");
    kube_config_free(config);
    close(file.fd);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_json(data, size, room, seed);
}
