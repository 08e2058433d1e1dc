/* bench/read/floor.c: the least that any reader must do: read a file and look at every byte. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char buffer[256 << 10];
    int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    size_t blocks_with_nul = 0;
    ssize_t size;

    while ((size = read(fd, buffer, sizeof buffer)) > 0)
        blocks_with_nul += memchr(buffer, '\0', (size_t)size) != NULL;
    if (size < 0) {
        perror("bench_floor FILE");
        return 1;
    }
    printf("%zu\n", blocks_with_nul);
    return 0;
}
