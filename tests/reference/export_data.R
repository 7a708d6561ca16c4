# Writes the data sets that only the tests use. Run from the project root.
save_csv <- function(frame, name) {
  write.csv(frame, file.path("tests/reference/data", paste0(name, ".csv")), row.names = FALSE)
}
data(Glass, Ionosphere, PimaIndiansDiabetes2, Sonar, Vehicle, package = "mlbench")
save_csv(Glass, "glass")
save_csv(Ionosphere, "ionosphere")
save_csv(PimaIndiansDiabetes2, "pima")
save_csv(Sonar, "sonar")
save_csv(Vehicle, "vehicle")
save_csv(MASS::birthwt, "birthwt")
save_csv(MASS::crabs, "crabs")
save_csv(MASS::housing, "housing")
save_csv(MASS::menarche, "menarche")
save_csv(carData::Womenlf, "womenlf")
save_csv(esoph, "esoph")
