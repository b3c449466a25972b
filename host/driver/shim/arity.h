/* From a list of up to 14 types: a function's parameters, and their values as words. */

#define PARAMETERS(...) NUMBERED(PARAMETERS_, ARITY(__VA_ARGS__))(__VA_ARGS__)
#define WORDS(...) NUMBERED(WORDS_, ARITY(__VA_ARGS__))

#define NUMBERED(prefix, n) JOINED(prefix, n)
#define JOINED(a, b) a##b
#define ARITY(...) FIFTEENTH(__VA_ARGS__, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define FIFTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, chosen, ...) chosen

#define PARAMETERS_1(type) type a1
#define PARAMETERS_2(type, ...) type a2, PARAMETERS_1(__VA_ARGS__)
#define PARAMETERS_3(type, ...) type a3, PARAMETERS_2(__VA_ARGS__)
#define PARAMETERS_4(type, ...) type a4, PARAMETERS_3(__VA_ARGS__)
#define PARAMETERS_5(type, ...) type a5, PARAMETERS_4(__VA_ARGS__)
#define PARAMETERS_6(type, ...) type a6, PARAMETERS_5(__VA_ARGS__)
#define PARAMETERS_7(type, ...) type a7, PARAMETERS_6(__VA_ARGS__)
#define PARAMETERS_8(type, ...) type a8, PARAMETERS_7(__VA_ARGS__)
#define PARAMETERS_9(type, ...) type a9, PARAMETERS_8(__VA_ARGS__)
#define PARAMETERS_10(type, ...) type a10, PARAMETERS_9(__VA_ARGS__)
#define PARAMETERS_11(type, ...) type a11, PARAMETERS_10(__VA_ARGS__)
#define PARAMETERS_12(type, ...) type a12, PARAMETERS_11(__VA_ARGS__)
#define PARAMETERS_13(type, ...) type a13, PARAMETERS_12(__VA_ARGS__)
#define PARAMETERS_14(type, ...) type a14, PARAMETERS_13(__VA_ARGS__)

#define WORDS_1 (word)a1
#define WORDS_2 (word)a2, WORDS_1
#define WORDS_3 (word)a3, WORDS_2
#define WORDS_4 (word)a4, WORDS_3
#define WORDS_5 (word)a5, WORDS_4
#define WORDS_6 (word)a6, WORDS_5
#define WORDS_7 (word)a7, WORDS_6
#define WORDS_8 (word)a8, WORDS_7
#define WORDS_9 (word)a9, WORDS_8
#define WORDS_10 (word)a10, WORDS_9
#define WORDS_11 (word)a11, WORDS_10
#define WORDS_12 (word)a12, WORDS_11
#define WORDS_13 (word)a13, WORDS_12
#define WORDS_14 (word)a14, WORDS_13
