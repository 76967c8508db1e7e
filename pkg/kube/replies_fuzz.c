/* The input is what a credential plugin prints, and the body of a refusal. */
#include "pkg/json/testing/mutate.h"
#include "pkg/kube/exec_credential.h"
#include "pkg/kube/status.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str text = {(const char *)data, size};
    struct exec_credential credential = {0};
    struct error err = {0};

    if (exec_credential_parse(text, "client.authentication.k8s.io/v1", &credential, &err))
        fuzz_expect(credential.token.len || credential.certificate.len, "there is a credential");
    else
        fuzz_expect(err.text[0] != '\0', "a refusal has a reason");
    exec_credential_release(&credential);
    kube_status_describe(403, text, &err);
    kube_status_flatten(&err);
    fuzz_expect(!strchr(err.text, '\n'), "a message is one line");
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_json(data, size, room, seed);
}
