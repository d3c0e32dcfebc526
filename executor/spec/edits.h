/* The command line's changes to a spec's document. */
#ifndef MATFIT_SPEC_EDITS_H
#define MATFIT_SPEC_EDITS_H

#include "spec/document.h"

int edits_apply(struct document *document, const struct spec_source *source);

/* A path from the command line counts from the current folder. This spells it out, in the document
 * too; any other path comes back as it is. */
const char *edits_anchor_path(struct field field, const char *written);

/* Replaces document->text by that of the edited document. Call it once the spec is valid. */
int edits_rewrite_text(struct document *document);

#endif
