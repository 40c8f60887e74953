/*
 * Two threads each query an SQLite database of their own. SQLite counts all its allocations under
 * one mutex, unless that is turned off, as any argument does here.
 */
#include <err.h>
#include <pthread.h>
#include <sqlite3.h>

#define QUERIES 200000

static void execute(sqlite3 *database, const char *statement)
{
	if (sqlite3_exec(database, statement, NULL, NULL, NULL))
		errx(1, "%s", sqlite3_errmsg(database));
}

static void *query(void *unused)
{
	sqlite3 *database;

	if (sqlite3_open(":memory:", &database))
		errx(1, "cannot open a database");
	execute(database,
		"create table t(id integer primary key, name); insert into t values(1, 'a')");
	for (int i = 0; i < QUERIES; i++)
		execute(database, "select upper(name) from t where id = 1");
	sqlite3_close(database);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;

	(void)argv;
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, argc == 1);
	if (pthread_create(&other, NULL, query, NULL))
		errx(1, "cannot start a thread");
	query(NULL);
	return pthread_join(other, NULL);
}
