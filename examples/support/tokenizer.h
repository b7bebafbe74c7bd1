/* GPT-2's byte-pair encoding. Its whole vocabulary follows from merges.txt. */
#ifndef EXAMPLES_TOKENIZER_H
#define EXAMPLES_TOKENIZER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define END_OF_TEXT "<|endoftext|>"

typedef struct tokenizer tokenizer;

/* NULL, with errno set, if the file cannot be read or is not a list of merges. */
tokenizer *tokenizer_open(const char *merges_path);
void tokenizer_close(tokenizer *t);

/* The last token, which stands for END_OF_TEXT. */
int64_t tokenizer_end(const tokenizer *t);

/* `tokens` needs room for one token for each byte of the UTF-8 text. Returns how many there are. */
size_t tokenizer_encode(const tokenizer *t, const char *text, int64_t *tokens);

void tokenizer_print(const tokenizer *t, int64_t token, FILE *out);

#endif
