// The discrete Fourier transform, by Eigen.
#include <bit>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "runtime/functions/functions.h"

namespace nnm::runtime::functions {
namespace {

using Signal = std::vector<std::complex<double>>;

bool has_only_small_factors(size_t length) {
  constexpr size_t largest_small_factor = 50;
  for (size_t factor = 2; factor <= largest_small_factor; ++factor)
    while (length % factor == 0) length /= factor;
  return length == 1;
}

Signal transform(const Signal& signal);

/// Eigen's time is quadratic in a prime factor of the length. Bluestein (1970) makes a convolution of any length.
Signal transform_by_convolution(const Signal& signal) {
  const size_t length = signal.size();
  const size_t padded = std::bit_ceil(2 * length);
  Signal chirp(length), weighted(padded), filter(padded);
  for (size_t place = 0; place < length; ++place) {
    chirp[place] = std::polar(
        1.0, -std::numbers::pi * static_cast<double>(place * place % (2 * length)) / static_cast<double>(length));
    weighted[place] = signal[place] * chirp[place];
    filter[place] = filter[(padded - place) % padded] = std::conj(chirp[place]);
  }
  weighted = transform(weighted);
  filter = transform(filter);
  for (size_t place = 0; place < padded; ++place) weighted[place] = std::conj(weighted[place] * filter[place]);
  weighted = transform(weighted);
  for (size_t place = 0; place < length; ++place)
    chirp[place] *= std::conj(weighted[place]) / static_cast<double>(padded);
  return chirp;
}

Signal transform(const Signal& signal) {
  if (signal.size() < 2) return signal;
  if (!has_only_small_factors(signal.size())) return transform_by_convolution(signal);
  Signal spectrum;
  Eigen::FFT<double>().fwd(spectrum, signal);
  return spectrum;
}

}  // namespace

void fft(Call& call) {
  constexpr double working_copies = 32;
  const View real = call.array(0);
  const View imaginary = call.array(1);
  require_memory(working_copies * static_cast<double>(real.size_bytes()), "this transform", Error::Cause::Run,
                 call.info.site);
  // The inverse is the conjugate of the conjugate's transform, scaled.
  const bool inverts = call.number(2) != 0;
  const double sign = inverts ? -1 : 1;
  const double divisor = inverts ? static_cast<double>(real.size()) : 1;
  Signal signal(real.size());
  for (size_t place = 0; place < signal.size(); ++place) signal[place] = {real[place], sign * imaginary[place]};
  signal = transform(signal);
  const std::span<double> result = call.result({2, real.extent(0)});
  for (size_t place = 0; place < signal.size(); ++place) {
    result[place] = signal[place].real() / divisor;
    result[signal.size() + place] = sign * signal[place].imag() / divisor;
  }
}

}  // namespace nnm::runtime::functions
