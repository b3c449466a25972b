/* Enumeration. It needs no server, so a program that picks another platform never starts one. */

#include "shim.h"

#include "config.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

struct object the_platform = {&dispatch}, the_devices[MOST_DEVICES];

static cl_uint device_count;

static void find_devices(void)
{
    const char *names = getenv("CLWEAVE_DEVICE");
    do {
        the_devices[device_count++].dispatch = &dispatch;
        names = names != NULL ? strchr(names, ',') : NULL;
    } while (names != NULL && *++names != '\0' && device_count < MOST_DEVICES);
}

/* One for each name in CLWEAVE_DEVICE. The server knows what the names mean. */
cl_uint count_devices(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_devices);
    return device_count;
}

static bool is_ours(cl_platform_id platform)
{
    return platform == NULL || (void *)platform == &the_platform;
}

static cl_int list_objects(struct object *objects, cl_uint found, cl_uint room, void *list,
                           cl_uint *count)
{
    if (list == NULL ? count == NULL : room == 0)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; list != NULL && i < found && i < room; i++)
        memcpy((void **)list + i, &(void *){&objects[i]}, sizeof(void *));
    if (count != NULL)
        *count = found;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL get_platform_ids(cl_uint room, cl_platform_id *list, cl_uint *count)
{
    return list_objects(&the_platform, 1, room, list, count);
}

static const char *platform_text(cl_platform_info query)
{
    const char *other = getenv(PLATFORM_VARIABLE);
    bool stands_in = other != NULL && *other != '\0';
    switch (query) {
    case CL_PLATFORM_PROFILE:
        return PLATFORM_PROFILE;
    case CL_PLATFORM_VERSION:
        return PLATFORM_VERSION;
    case CL_PLATFORM_NAME:
        return stands_in ? other : PLATFORM_NAME;
    case CL_PLATFORM_VENDOR:
        return stands_in ? other : PLATFORM_VENDOR;
    case CL_PLATFORM_EXTENSIONS:
        return "cl_khr_icd";
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return "CLWEAVE";
    default:
        return NULL;
    }
}

static cl_int CL_API_CALL get_platform_info(cl_platform_id platform, cl_platform_info query,
                                            size_t room, void *value, size_t *size)
{
    if (!is_ours(platform))
        return CL_INVALID_PLATFORM;
    const char *text = platform_text(query);
    if (text == NULL || (value != NULL && room <= strlen(text)))
        return CL_INVALID_VALUE;
    if (value != NULL)
        strcpy(value, text);
    if (size != NULL)
        *size = strlen(text) + 1;
    return CL_SUCCESS;
}

static cl_int match_type(cl_device_type type)
{
    cl_device_type ours = CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_DEFAULT;
    cl_device_type known = ours | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CUSTOM;
    if (type == 0 || (type != CL_DEVICE_TYPE_ALL && (type & ~known)))
        return CL_INVALID_DEVICE_TYPE;
    /* Beside other platforms, a program that asks for a GPU should get a real one. */
    if (getenv(ONLY_PLATFORM_VARIABLE) != NULL)
        ours |= CL_DEVICE_TYPE_GPU;
    return type & ours ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int CL_API_CALL get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                                         cl_device_id *list, cl_uint *count)
{
    if (!is_ours(platform))
        return CL_INVALID_PLATFORM;
    cl_int status = match_type(type);
    if (status == CL_DEVICE_NOT_FOUND && count != NULL)
        *count = 0;
    if (status != CL_SUCCESS)
        return status;
    cl_uint found = count_devices();
    return list_objects(the_devices, type == CL_DEVICE_TYPE_DEFAULT ? 1 : found, room, list, count);
}

static cl_context CL_API_CALL create_context_from_type(const cl_context_properties *properties,
                                                       cl_device_type type, context_notify notify,
                                                       void *data, cl_int *status_out)
{
    cl_device_id devices[MOST_DEVICES];
    cl_uint count;
    cl_int status = get_device_ids(NULL, type, MOST_DEVICES, devices, &count);
    if (status == CL_SUCCESS)
        return dispatch.clCreateContext(properties, count, devices, notify, data, status_out);
    if (status_out != NULL)
        *status_out = status;
    return NULL;
}

static void *CL_API_CALL find_extension(const char *name)
{
    if (name != NULL && strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return (void *)get_platform_ids;
    /* The loader asks for this one by name too. */
    if (name != NULL && strcmp(name, "clGetPlatformInfo") == 0)
        return (void *)get_platform_info;
    return NULL;
}

static void *CL_API_CALL find_platform_extension(cl_platform_id platform, const char *name)
{
    return is_ours(platform) ? find_extension(name) : NULL;
}

static cl_int CL_API_CALL unload_compiler(void) { return CL_SUCCESS; }

static cl_int CL_API_CALL unload_platform_compiler(cl_platform_id platform)
{
    return is_ours(platform) ? CL_SUCCESS : CL_INVALID_PLATFORM;
}

void enter_platform_calls(cl_icd_dispatch *table)
{
    table->clGetPlatformIDs = get_platform_ids;
    table->clGetPlatformInfo = get_platform_info;
    table->clGetDeviceIDs = get_device_ids;
    table->clCreateContextFromType = create_context_from_type;
    table->clGetExtensionFunctionAddress = find_extension;
    table->clGetExtensionFunctionAddressForPlatform = find_platform_extension;
    table->clUnloadCompiler = unload_compiler;
    table->clUnloadPlatformCompiler = unload_platform_compiler;
}

EXPORTED void *CL_API_CALL clGetExtensionFunctionAddress(const char *name)
{
    return find_extension(name);
}

EXPORTED cl_int CL_API_CALL clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *list,
                                                   cl_uint *count)
{
    return get_platform_ids(room, list, count);
}
