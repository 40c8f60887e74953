/* Apart from builder.c, which programs without cmocka also link. */
#include "unit/builder.h"
#include "unit/unit.h"

char *render_to_string(render_function *render, const struct profile *profile,
		       const struct report_options *options)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	cleanup(report_destroy) struct report report =
		profile ? report_create(profile, options, NULL)
			: (struct report){ .options = options };

	assert_non_null(out);
	assert_int_equal(render(out, &report), 0);
	assert_int_equal(fclose(out), 0);
	return text;
}
