/* Two tasks write one variable. */
int last;

int main(void)
{
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 2; i++) {
#pragma omp task
        last = i;
    }
    return 0;
}
