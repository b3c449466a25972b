/* The dispatch table. The compiler checks each line of entries.def against Khronos's types. */

#include "shim.h"

#include "arity.h"

#include <string.h>

cl_icd_dispatch dispatch;

#define RETURNS_STATUS(name, ...)                                                                  \
    static cl_int CL_API_CALL forward_##name(PARAMETERS(__VA_ARGS__))                              \
    {                                                                                              \
        word arguments[] = {WORDS(__VA_ARGS__)};                                                   \
        return forward(#name, arguments, COUNT(arguments)).status;                                 \
    }
#define RETURNS(result, name, ...)                                                                 \
    static result CL_API_CALL forward_##name(PARAMETERS(__VA_ARGS__), cl_int *status)              \
    {                                                                                              \
        word arguments[] = {WORDS(__VA_ARGS__)};                                                   \
        struct answer answer = forward(#name, arguments, COUNT(arguments));                        \
        if (status != NULL)                                                                        \
            *status = answer.status;                                                               \
        return (result)answer.value;                                                               \
    }
#include "entries.def"
#undef RETURNS_STATUS
#undef RETURNS

static cl_int CL_API_CALL refuse(void) { return CL_INVALID_OPERATION; }

static void *CL_API_CALL no_shared_memory(cl_context context, cl_svm_mem_flags flags, size_t size,
                                          cl_uint alignment)
{
    (void)context, (void)flags, (void)size, (void)alignment;
    return NULL;
}

__attribute__((constructor)) static void fill_dispatch_table(void)
{
    /* The loader calls through any slot, also of later versions and of other systems' extensions.
     * All that entries.def leaves out return a status, and may ignore their arguments. */
    cl_int(CL_API_CALL * fallback)(void) = refuse;
    for (size_t at = 0; at < sizeof dispatch; at += sizeof fallback)
        memcpy((char *)&dispatch + at, &fallback, sizeof fallback);

#define RETURNS_STATUS(name, ...) dispatch.name = forward_##name;
#define RETURNS(result, name, ...) dispatch.name = forward_##name;
#include "entries.def"
    dispatch.clSetEventCallback = set_event_callback;
    dispatch.clSVMAlloc = no_shared_memory;
    enter_platform_calls(&dispatch);
}
