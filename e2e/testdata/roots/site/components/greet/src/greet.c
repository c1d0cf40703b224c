#include <salute.h>
#include <stdio.h>
#include <words.h>

int main(void) { printf("%s, %s\n", salute(), WHOM); }
