#include "profile/data.h"

#include "base/alloc.h"
#include "base/text.h"

bool is_jdk_name(const char *name)
{
	static const char *const packages[] = { "java.", "javax.", "jdk.", "sun.", "com.sun." };

	for (size_t i = 0; i < ARRAY_SIZE(packages); i++)
		if (starts_with(name, packages[i]))
			return true;
	return false;
}
