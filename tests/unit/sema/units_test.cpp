#include <gtest/gtest.h>

#include "compiler/syntax/unit_names.h"
#include "tests/support/run_model.h"

namespace nnm::sema {
namespace {

/// How a report shows the value.
std::string shown(const std::string& value, const std::string& before = "") {
  const std::string line = testing::run_model(before + "\nreport x = " + value).printed;
  return line.substr(4, line.size() - 5);
}

/// Dividing by an SI unit is exact, so this gives the number that the compiler keeps.
double in_si(const std::string& literal, const std::string& si_unit) {
  return testing::run_model("report x = " + literal + " / 1 " + si_unit)["x"];
}

TEST(SiValue, IsTheNearestDoubleToTheDecimal) {
  const std::pair<std::string, double> prefixes[]{{"fV", 2.3e-15}, {"pV", 2.3e-12}, {"nV", 2.3e-9}, {"uV", 2.3e-6},
                                                  {"µV", 2.3e-6},  {"mV", 2.3e-3},  {"cV", 2.3e-2}, {"V", 2.3},
                                                  {"kV", 2.3e3},   {"MV", 2.3e6},   {"GV", 2.3e9}};
  for (const auto& [unit, expected] : prefixes) EXPECT_EQ(in_si("2.3 " + unit, "V"), expected) << unit;
  EXPECT_EQ(in_si("0.1 nF", "F"), in_si("1e2 pF", "F"));
}

TEST(SiValue, FollowsCompoundAndIrregularUnits) {
  EXPECT_EQ(in_si("120 mS/cm^2", "S/m^2"), 1200);
  EXPECT_EQ(in_si("100 ohm*cm", "ohm*m"), 1);
  EXPECT_EQ(in_si("2 mM", "mol/m^3"), 2);
  EXPECT_EQ(in_si("2 mL", "m^3"), 2e-6);
  EXPECT_EQ(in_si("1.5 minute", "s"), 90);
  EXPECT_EQ(in_si("2 hour", "s"), 7200);
  EXPECT_DOUBLE_EQ(in_si("6.3 degC", "K"), 279.45);
}

TEST(Units, ObeyTheLawsOfPhysics) {
  for (const char* ratio : {"1 V / (1 ohm * 1 A)", "1 S * 1 Ω", "1 F * 1 V / 1 coulomb", "1 A * 1 s / 1 coulomb",
                            "1 joule / (1 V * 1 coulomb)", "1 Hz * 1 s", "1 M * 1 L / 1 mol", "1 L / (10 cm)^3"})
    EXPECT_EQ(shown(ratio), "1") << ratio;
}

TEST(Spelling, EveryUnitShowsALiteralAsItWasWritten) {
  for (const std::string& name : syntax::unit_names()) EXPECT_EQ(shown("2.5 " + name), "2.5 " + name);
  for (const char* literal : {"120 mS/cm^2", "100 ohm*cm", "3 mV/ms", "-5 degC"}) EXPECT_EQ(shown(literal), literal);
}

TEST(Spelling, ASumTakesItsFirstUnit) {
  EXPECT_EQ(shown("1 s + 500 ms"), "1.5 s");
  EXPECT_EQ(shown("500 ms + 1 s"), "1500 ms");
  EXPECT_EQ(shown("0 + 2 mV"), "2 mV");
}

TEST(Spelling, AProductIsShortenedWhereOneNameSaysTheSame) {
  EXPECT_EQ(shown("2 nS * 3 mV"), "6 pA");
  EXPECT_EQ(shown("100 pF / 10 nS"), "10 ms");
  EXPECT_EQ(shown("1 / 20 ms"), "50 Hz");
  EXPECT_EQ(shown("1 s / 20 ms"), "50");
  EXPECT_EQ(shown("(3 mV)^2"), "9 mV^2");
  EXPECT_EQ(shown("sqrt(4 ms)"), "2 ms^(1/2)");
}

TEST(Spelling, AVariableKeepsTheUnitOfItsDeclaration) {
  EXPECT_EQ(shown("v", "var v = 1 mV; v = 2 V"), "2000 mV");
  EXPECT_EQ(shown("i", "let i: nA = 2 nS * 3 mV"), "0.006 nA");
}

TEST(Spelling, ADifferenceOfTemperaturesIsInKelvins) {
  EXPECT_EQ(shown("37 degC - 7 degC"), "30 K");
  EXPECT_EQ(shown("37 degC + 2 K"), "39 degC");
  EXPECT_EQ(testing::error_kind("report x = 30 K / 10 degC"), "absolute-temperature");
}

}  // namespace
}  // namespace nnm::sema
