/* From a cgroup's path to the names of its container and pod, and from those to the reports. */
#include <string.h>

#include "agent/labels.h"
#include "collect/host/containers.h"
#include "collect/target/cgroups.h"
#include "profile/container.h"
#include "profile/storage/encoding.h"
#include "report/cachelines/cachelines.h"
#include "unit/builder.h"
#include "unit/unit.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define UID "0b5d7e1c-3f4a-4c1e-9a77-5d2f6c8e9b10"
#define POD "/kubepods/burstable/pod" UID
#define SLICE "/kubepods.slice/kubepods-pod0b5d7e1c_3f4a_4c1e_9a77_5d2f6c8e9b10.slice"

static void each_runtime_and_driver_gives_the_id(void **state)
{
	static const char *const paths[] = {
		POD "/" ID,
		POD "/crio-" ID,
		SLICE "/cri-containerd-" ID ".scope",
		SLICE "/crio-" ID ".scope/container",
		"/system.slice/containerd.service/kubepods-pod0b5d.slice:cri-containerd:" ID,
		"/docker/" ID,
		"/docker/" ID "/docker/" OTHER,
		"/system.slice/docker-" ID ".scope",
		"/machine.slice/machine-libpod_pod_" OTHER ".slice/libpod-" ID ".scope",
		"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" ID ".scope",
		"/libpod_parent/libpod-" ID,
		"/libpod_parent/" OTHER "/libpod-" ID,
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_ptr_equal(container_id_in(paths[i]), strstr(paths[i], ID));
}

static void other_cgroups_are_no_containers(void **state)
{
	static const char *const paths[] = {
		"",
		"/",
		"/.scope",
		POD,
		SLICE "/crio-conmon-" ID ".scope",
		"/machine.slice/libpod-conmon-" ID ".scope",
		"/system.slice/var-lib-docker-overlay2-" ID "-merged.mount",
		"/docker/0" ID,
		"/docker/" SHORT,
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_null(container_id_in(paths[i]));
}

/* `script` fills a /var that has only folders. "-" stands for no name. */
static void expect_names(const char *script, const char *cgroup, const char *container,
			 const char *pod)
{
	cleanup(container_names_deinit) struct container_names names = {};
	char var[] = "/tmp/bpfc2c-var-XXXXXX";

	assert_non_null(mkdtemp(var));

	autofree char *make = xasprintf(
		"cd %s && docker=lib/docker/containers/" ID
		" podman=lib/containers/storage/overlay-containers && mkdir -p log/containers log/pods $docker $podman && %s",
		var, script);
	autofree char *remove = xasprintf("rm -r %s", var);

	assert_int_equal(system(make), 0);
	container_names_find(&names, var, cgroup);
	assert_int_equal(system(remove), 0);
	assert_string_equal(names.container ?: "-", container);
	assert_string_equal(names.pod ?: "-", pod);
}

#define LOGS \
	"cd log/containers && touch a a_b a_b_c a_b_c-.log a_b_c-0.log db_shop_sql-" OTHER ".log "

static void the_kubelet_names_containers_and_pods(void **state)
{
	expect_names(LOGS "web-0_shop_side-car-" ID ".log", POD "/" ID, "side-car", "shop/web-0");
	expect_names(LOGS "web_shop_cut-" SHORT "cd.log", POD "/" ID, "cut", "shop/web");
	expect_names(LOGS, POD "/" ID, "-", "-");
	expect_names("mkdir log/pods/x log/pods/a_b_ log/pods/shop_web_" UID, POD "/" ID, "-",
		     "shop/web");
	expect_names("mkdir log/pods/shop_web_" UID, SLICE "/crio-" ID ".scope", "-", "shop/web");
	expect_names("mkdir log/pods/shop_web_1" UID, POD "/" ID, "-", "-");
	/* The node is itself a container. */
	expect_names(LOGS, "/docker/" ID POD "/" OTHER, "sql", "shop/db");
	/* Whoever may make cgroups cannot take another's name. */
	expect_names(LOGS, POD "/" ID POD "/" OTHER, "-", "-");
	expect_names(LOGS, "/user.slice/user@1000.service" POD "/" OTHER, "-", "-");
}

static void docker_and_podman_name_their_containers(void **state)
{
	expect_names("echo '{\"Name\": \"/cache\"}' >$docker/config.v2.json", "/docker/" ID,
		     "cache", "-");
	expect_names("echo '[3, {\"id\": \"" OTHER "\", \"names\": [\"a\"]}, {\"id\": \"" ID
		     "\", \"names\": [\"b\"]}]' >$podman/containers.json",
		     "/machine.slice/libpod-" ID ".scope", "b", "-");
	expect_names("echo '{\"Name\": 1}' >$docker/config.v2.json", "/docker/" ID, "-", "-");
	expect_names("echo '{\"Name' >$docker/config.v2.json", "/docker/" ID, "-", "-");
	expect_names("mkfifo $docker/config.v2.json", "/docker/" ID, "-", "-");
}

#define expect_path(levels, is_whole, expected)                                         \
	do {                                                                            \
		autofree char *text_ = cgroup_path_text(                                \
			&(struct cgroup_path){ sizeof(levels), is_whole, { levels } }); \
                                                                                        \
		assert_string_equal(text_, expected);                                   \
	} while (0)

static void paths_are_put_in_order_without_our_own_cgroup(void **state)
{
	expect_path("inner\0outer", true, "/outer/inner");
	expect_path("inner\0bpfc2c-command-7\0outer", true, "/outer/inner");
	expect_path("bpfc2c-command-7", true, "/");
	expect_path("inner\0deep", false, ".../deep/inner");
}

static void expect_shown(const char *container, const char *pod, const char *in_text,
			 const char *end_of_labels)
{
	cleanup(profile_deinit) struct profile profile;

	build_profile(&profile, "timer");
	build_false_sharing(&profile, 0x1000, "pair", 1000);
	table_for_each(id, &profile.tasks) {
		profile.tasks.rows[id].cgroup = profile_string(&profile, "/kubepods/" ID);
		profile.tasks.rows[id].container = profile_string(&profile, container);
		profile.tasks.rows[id].pod = profile_string(&profile, pod);
	}

	autofree char *text =
		render_to_string(cachelines_text, &profile, &(struct report_options){});
	autofree char *labels = task_labels(&profile, &profile.tasks.rows[1]);

	assert_non_null(strstr(text, in_text));
	assert_string_equal(strstr(labels, "*\"") + 2, end_of_labels);
}

static void names_stay_text_and_labels_outlast_a_restart(void **state)
{
	expect_shown("app", "shop/web-0", "in container app of pod shop/web-0,",
		     ",pod_namespace=\"shop\",pod_container=\"app\"");
	expect_shown(SHORT, "shop/web", "in container " SHORT " of pod shop/web,",
		     ",pod_namespace=\"shop\",pod_container=\"\"");
	expect_shown("eager_turing", NULL, "in container eager_turing,", "");
	expect_shown("\033[2J", "\"\n/p", "in container \\x1b[2J of pod \"\\x0a/p,",
		     ",pod_namespace=\"\\\"\\\\x0a\",pod_container=\"\\\\x1b[2J\"");
}

static void a_profile_with_only_cgroups_opens_with_containers(void **state)
{
	cleanup(profile_deinit) struct profile saved, opened;
	autofree byte_vec bytes = {};

	build_profile(&saved, "timer");
	table_id(&saved.tasks, .pid = 1, .cgroup = profile_string(&saved, "/docker/" ID));
	assert_true(profile_encode(&saved, &bytes));
	profile_init(&opened);
	assert_null(profile_decode(&opened, bytes.items, bytes.count));
	assert_string_equal(profile_text(&opened, opened.tasks.rows[1].container), SHORT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_runtime_and_driver_gives_the_id),
		cmocka_unit_test(a_profile_with_only_cgroups_opens_with_containers),
		cmocka_unit_test(other_cgroups_are_no_containers),
		cmocka_unit_test(the_kubelet_names_containers_and_pods),
		cmocka_unit_test(docker_and_podman_name_their_containers),
		cmocka_unit_test(paths_are_put_in_order_without_our_own_cgroup),
		cmocka_unit_test(names_stay_text_and_labels_outlast_a_restart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
