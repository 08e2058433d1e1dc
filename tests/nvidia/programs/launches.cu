/* Launches whose lines test_launch_sites.py knows. */
__global__ void plain(int *value)
{
    *value = 1;
}

template <class T> __global__ void generic(T *value)
{
    *value = 2;
}

__attribute__((noinline)) int step(int *value)
{
    plain<<<1, 1>>>(value);
    generic<int><<<1, 1>>>(value);
    return cudaDeviceSynchronize() + 1;
}

int main()
{
    return step(nullptr) - step(nullptr);
}
