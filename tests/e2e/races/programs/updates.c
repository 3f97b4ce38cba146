/* Racy updates. Each line's comment gives the reduction that cures it, or `none`. */
#include <math.h>

int sum, down, steps, product = 1, twice = 1, bits, mask = -1, parity, all = 1, any;
int most, least, capped, halves = 1000, horner, shifted = 1, scaled, first, items[4];
double peak;
struct {
    int count;
} totals;

int main(void)
{
#pragma omp parallel for schedule(dynamic)
    /* clang-format off */
    for (int i = 1; i < 20; i++) {
        sum = sum + i * i - 1;             /* cure: + */
        down -= i % 3;                     /* cure: + */
        if (i > 2) ++steps;                /* cure: + */
        product *= i % 2 + 1;              /* cure: * */
        twice = twice * (i % 2 + 1);       /* cure: * */
        bits |= 1 << i;                    /* cure: | */
        mask = mask & (i + 64);            /* cure: & */
        parity ^= i;                       /* cure: ^ */
        all = all && i > 0;                /* cure: && */
        any = any || i == 7;               /* cure: || */
        if (i > most) most = i;            /* cure: max */
        if (least >= -i) { least = -i; }   /* cure: min */
        peak = fmax(i / 2.0, peak);        /* cure: max */
        if (capped < 100) capped += i;     /* cure: none */
        halves /= 2;                       /* cure: none */
        horner = horner * 2 + i;           /* cure: none */
        shifted <<= 1;                     /* cure: none */
        scaled += scaled / 2 + i;          /* cure: none */
        if (first < i) first = i / 2;      /* cure: none */
        items[i % 4] += i;                 /* cure: none */
        totals.count++;                    /* cure: none */
    }
    /* clang-format on */
    return 0;
}
