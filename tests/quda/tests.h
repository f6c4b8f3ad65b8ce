#ifndef TESTS_H
#define TESTS_H

/* Counts a failure, and names it. */
void expect(int holds, const char* property);

double sum_over_ranks(double value);

/* Calls initCommsGridQuda and initQuda. */
void start_library(void);

/* Makes each call, and compares with the reference plugin. */
void test_calls(void);

/* Each bad call has to end its process, with status 2 and the name of the cause. */
void test_refusals(void);

#endif
