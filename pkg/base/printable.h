/* printable: keeps UTF-8 text from acting on whatever shows it. A control here is a character that
 * can drive a terminal, break a line, reverse the text around it, or make a YAML document invalid.
 */
#pragma once

#include <stdio.h>

#include "pkg/base/buf.h"

/* Turns each byte of each control into "?". */
void printable_mask(struct buf *text);
/* Prints the text so masked, and a newline. */
void print_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Appends JSON, or YAML with JSON's strings, and writes as \uXXXX the controls that JSON allows. */
void printable_put_json(struct buf *out, struct str json);
/* The start of `text`: at most `most_bytes`, and cut between characters. */
struct str printable_prefix(struct str text, size_t most_bytes);
