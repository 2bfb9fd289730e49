/* A stand-in for Unity. A failure prints what it was given and ends the program. */
#include <stdio.h>
#include <stdlib.h>

#define UNITY_BEGIN() ((void)0)
#define RUN_TEST(test) (setUp(), test(), tearDown())
#define UNITY_END() 0
#define TEST_FAIL_MESSAGE(message) (printf("%s", message), exit(1))
#define COMPARE(format, expected, actual, message) \
    ((expected) == (actual) ? (void)0 : (printf(format " for " format ": ", actual, expected), TEST_FAIL_MESSAGE(message)))
#define TEST_ASSERT_EQUAL_INT8_MESSAGE(...) COMPARE("%d", __VA_ARGS__)
#define TEST_ASSERT_EQUAL_HEX32_MESSAGE(...) COMPARE("%#x", __VA_ARGS__)
#define TEST_ASSERT_EQUAL_INT32_MESSAGE(...) COMPARE("%d", __VA_ARGS__)
