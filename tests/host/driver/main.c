#include "calls.c"
#include "endings.c"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    void (*scenario)(void) = dlsym(RTLD_DEFAULT, argv[1]);
    SAME(scenario != NULL, 1);
    start();
    scenario();
    return 0;
}
