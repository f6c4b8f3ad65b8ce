// Makes the command take the environment's locale, as a program that hosts the library may.
#include <locale>

namespace {

[[gnu::constructor]] void adopt_locale() { std::locale::global(std::locale("")); }

}  // namespace
