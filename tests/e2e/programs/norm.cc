// Sums std::norm of random complex numbers: nearly all of its time is in inlined library code.
#include <complex>
#include <cstdlib>
#include <random>

int main(int argc, char **argv)
{
	std::uniform_real_distribution<double> uniform(-1e5, 1e5);
	std::default_random_engine engine(argc);
	long rounds = std::strtol(argv[1], nullptr, 10);
	double sum = 0;

	for (long i = 0; i < rounds; i++)
		sum += std::norm(std::complex<double>(uniform(engine), uniform(engine)));
	return sum < 0;
}
