/* Tokenizers and sampling: errors, long texts and threads. tests/oracle compares the results. */
#include <pthread.h>

#include "support.h"

enum {
    THREADS = 4,
    LONG_TEXT = 1 << 18
};

static tch_tokenizer *load_sample(const char *name)
{
    const char *top = getenv("top_srcdir");
    char path[FILENAME_MAX];
    snprintf(path, sizeof path, "%s/tests/fuzz/corpus/tokenizer/good-%s", top != NULL ? top : ".",
             name);
    return tch_tokenizer_load(s, path);
}

TEST(text_that_is_not_utf8_is_refused_with_its_position)
{
    static const char *const texts[] = {"ab\x80",         "ab\xc3",         "ab\xc0\x80",
                                        "ab\xe0\x9f\xbf", "ab\xed\xa0\x80", "ab\xf4\x90\x80\x80"};
    tch_tokenizer *t = load_sample("bytes");
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        ck_assert_uint_eq(tch_tokenizer_encode(s, t, texts[i]).count, 0);
        assert_fails(s, TCH_ERR_FORMAT, "not UTF-8: byte 2");
    }
    tch_tokenizer_encode_batch(s, t, TCH_STRINGS("a", "\xff"), TCH_ABSENT(tch_strings), NULL);
    assert_fails(s, TCH_ERR_FORMAT, "in row 1");
}
END_TEST

TEST(a_tokenizer_names_the_mistake)
{
    tch_tokenizer *t = load_sample("pieces");
    tch_encode_options options = TCH_ENCODE_OPTIONS_INIT;
    options.max_length = 2;
    tch_tokenizer_encode_with(s, t, "a", "b", &options);
    assert_fails(s, TCH_ERR_RANGE, "the special tokens take 3");
    tch_tokenizer_encode_batch(s, t, TCH_STRINGS("a", "b"), TCH_STRINGS("c"), NULL);
    assert_fails(s, TCH_ERR_RANGE, "2 texts, but 1");
    tch_tokenizer_decode(s, t, TCH_INTS(1, -100));
    assert_fails(s, TCH_ERR_RANGE, "-100 is negative");
    tch_tokenizer_token(s, t, tch_tokenizer_size(s, t));
    assert_fails(s, TCH_ERR_RANGE, "no token has the id");
    tch_tokenizer_decode_next(s, t, TCH_INTS(1), &(size_t){2});
    assert_fails(s, TCH_ERR_RANGE, "2 ids are said to be done");
    tch_tokenizer_load(s, temporary_path(""));
    assert_fails(s, TCH_ERR_IO, "tokenizer.json");
    ck_assert_int_eq(tch_tokenizer_id(s, t, "no such token"), -1);
}
END_TEST

TEST(a_batch_is_padded_with_the_tokenizers_own_id)
{
    tch_tokenizer *t = load_sample("pieces");
    tch_tensors batch =
        tch_tokenizer_encode_batch(s, t, TCH_STRINGS("", "A"), TCH_ABSENT(tch_strings), NULL);
    assert_elements(batch.data[0], 1, 2, 3, 1, 4, 2);
    assert_elements(batch.data[1], 1, 1, 0, 1, 1, 1);
}
END_TEST

/* In quadratic time, any of these would take far longer than a test may. */
TEST(a_long_run_of_one_character_is_encoded)
{
    static const char *const samples[] = {"bytes", "fallback", "pieces", "unigram"};
    static const char *const pairs[] = {"aa", "  ", "\n ", "\xcc\x81"};
    static char text[LONG_TEXT + 1];
    for (size_t i = 0; i < COUNT_OF(samples) * COUNT_OF(pairs); i++) {
        for (size_t at = 0; at < LONG_TEXT; at += 2)
            memcpy(text + at, pairs[i % COUNT_OF(pairs)], 2);
        text[LONG_TEXT - 2] = ' ';
        text[LONG_TEXT - 1] = 'b';
        tch_tokenizer *t = load_sample(samples[i / COUNT_OF(pairs)]);
        const char *decoded = tch_tokenizer_decode(s, t, tch_tokenizer_encode(s, t, text));
        ck_assert_int_eq(decoded[strlen(decoded) - 1], 'b');
    }
}
END_TEST

typedef struct {
    tch_tokenizer *t;
    _Atomic int wrong;
} shared_tokenizer;

static void *encode_and_decode(void *context)
{
    shared_tokenizer *shared = context;
    static const char text[] = "ab aab b \xc3\xa9 abab";
    for (int i = 0; i < 200; i++) {
        TCH_SCOPE(own, NULL);
        const char *back =
            tch_tokenizer_decode(own, shared->t, tch_tokenizer_encode(own, shared->t, text));
        shared->wrong += back == NULL || strcmp(back, text) != 0;
    }
    return NULL;
}

TEST(threads_share_a_tokenizer)
{
    shared_tokenizer shared = {load_sample("bytes"), 0};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, encode_and_decode, &shared);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(shared.wrong, 0);
}
END_TEST

TEST(a_seed_repeats_its_draws)
{
    tch_tensor *logits = vector(0, 0, -INFINITY, 0);
    uint64_t first = 7, second = 7;
    int counts[4] = {0};
    for (int i = 0; i < 100; i++) {
        int64_t id = tch_sample_token(s, logits, 1, 0, 1, &first);
        ck_assert_int_eq(tch_sample_token(s, logits, 1, 0, 1, &second), id);
        counts[id]++;
    }
    ck_assert(counts[0] > 0 && counts[1] > 0 && counts[2] == 0 && counts[3] > 0);
    ck_assert_int_eq(tch_sample_token(s, vector(1, 5, 5), 0, 0, 1, NULL), 1);
    ck_assert_int_eq(tch_sample_token(s, vector(1, 5, 5), 9, 1, 1, &first), 1);
    ck_assert_int_eq(tch_sample_token(s, vector(1, 6, 5), 1e-320, 0, 0.5, &first), 1);
}
END_TEST

TEST(logits_that_allow_no_draw_are_refused)
{
    tch_sample_token(s, vector(1, NAN), 0, 0, 1, NULL);
    assert_fails(s, TCH_ERR_RANGE, "logit 1 is");
    tch_sample_token(s, vector(-INFINITY), 0, 0, 1, NULL);
    assert_fails(s, TCH_ERR_RANGE, "every logit");
    tch_sample_token(s, tch_zeros(s, TCH_INTS(2, 1, 3)), 0, 0, 1, NULL);
    assert_fails(s, TCH_ERR_RANGE, "not those of one sequence");
    tch_sample_token(s, vector(1), 1, 0, 1, NULL);
    assert_fails(s, TCH_ERR_ARGUMENT, "seed");
}
END_TEST
