// For processors other than x86-64, on which has_own_products() is false and none of these is called.

#include <cstdlib>

#include "trainer/kernels/products.h"

namespace consilium::trainer::kernels::products {

void pack_transposed(const Matrix&, const Panels&) { std::abort(); }
void pack(const Matrix&, int, const Panels&) { std::abort(); }
void multiply(const Matrix&, int, const Panels&, const Finish&) { std::abort(); }
void multiply_transposed(const Panels&, const Panels&, const Finish&) { std::abort(); }
void quantise(const Matrix&, int, int, uint32_t*, float*, float*) { std::abort(); }
void make_signed(const Panels&, int32_t*) { std::abort(); }
void softmax(const Scores&, BFloat16*, float*) { std::abort(); }
void softmax_gradient(const Scores&, const float*, BFloat16*, BFloat16*) { std::abort(); }

}  // namespace consilium::trainer::kernels::products
