/* The library that the ICD loader opens. It hands each call, as a name and a list of words, to
 * the server in ../server.py, and does for it whatever must happen in this process. */

#ifndef CLWEAVE_SHIM_H
#define CLWEAVE_SHIM_H

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300

#include <CL/cl_icd.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint64_t word;
_Static_assert(sizeof(void *) == sizeof(word), "the driver needs a 64-bit host");

/* Every handle points to one of these. The server makes all but the platform and root devices. */
struct object {
    const cl_icd_dispatch *dispatch;
};

struct answer {
    word value;
    cl_int status;
};

typedef void(CL_CALLBACK *event_notify)(cl_event, cl_int, void *);
typedef void(CL_CALLBACK *context_notify)(const char *, const void *, size_t, void *);
typedef void(CL_CALLBACK *memory_notify)(cl_mem, void *);
typedef void(CL_CALLBACK *program_notify)(cl_program, void *);

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* entries.c */
extern cl_icd_dispatch dispatch;

/* platform.c */
extern struct object the_platform, the_devices[];
cl_uint count_devices(void);
void enter_platform_calls(cl_icd_dispatch *table);

/* process.c */
struct answer forward(const char *name, const word *arguments, size_t count);

/* conversation.c. It returns false, with errno set, if the line is of no further use. */
bool converse(int line, const char *name, const word *arguments, size_t count, struct answer *);

/* callbacks.c */
cl_int CL_API_CALL set_event_callback(cl_event, cl_int type, event_notify, void *data);
void run_event_callback(word key, cl_int status);
void fail_event_callbacks(void);
void forget_event_callbacks(void);

#endif
