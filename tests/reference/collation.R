# Random labels over many scripts, in the order of R's factor levels under ICU.
# Run in a UTF-8 locale. Optional arguments: the labels per script, a seed and the output file.
stopifnot(capabilities("ICU"), l10n_info()$`UTF-8`)
icuSetCollate(locale = "en_US")
given <- commandArgs(TRUE)
settings <- replace(c(120, 1, "tests/reference/collation.json"), seq_along(given), given)
set.seed(as.integer(settings[2]))

scripts <- list(
  ascii = 0x20:0x7E, punctuation = c(0x09, 0x20:0x40, 0xA0:0xBF, 0x2010:0x2027, 0x20A0:0x20BF),
  digits = c(0x30:0x39, 0xB2, 0xBC:0xBE, 0x660:0x669, 0x2150:0x217F, 0x2460:0x2473, 0xFF10:0xFF19),
  case = utf8ToInt("aAáÁàäÄåiIıİlL·sSßẞdDðÐþoOøØ"), latin = c(0x61:0x7A, 0xC0:0x24F),
  ligatures = c(utf8ToInt("aefijlostzæÆœŒĳĲß"), 0x1C4:0x1CC, 0xFB00:0xFB06),
  accents = c(0x61, 0x65, 0x41, 0x301, 0x300, 0x308, 0xAD, 0x200B), vietnamese = 0x1EA0:0x1EF9,
  greek = c(0x386:0x3CE, 0x1F00:0x1F15), cyrillic = 0x400:0x45F,
  short_i = c(utf8ToInt("иИйЙеёк"), 0x306), armenian = 0x531:0x587, hebrew = 0x5D0:0x5EA,
  arabic = c(0x621:0x64A, 0x654, 0x67E, 0x6CC), devanagari = 0x901:0x94C, tamil = 0xB85:0xBCC,
  thai = c(0xE01:0xE0A, 0xE30:0xE33, 0xE40:0xE44), georgian = 0x10D0:0x10F0,
  ethiopic = 0x1200:0x1248, kana = c(0x3041:0x3096, 0x309D, 0x30A1:0x30FE, 0xFF66:0xFF9F),
  voiced = utf8ToInt("かがカガｶﾞはばぱハーっつ"), hangul = c(0xAC00:0xD7A3),
  jamo = c(0x1100:0x1103, 0x1161:0x1163, 0x11A8, 0x3131:0x3137, 0xAC00:0xAC04),
  han = 0x4E00:0x9FFF, rare_han = c(0x2F00:0x2FD5, 0x3400:0x9FFF, 0xF900:0xFA6D, 0x20000:0x2A6DF),
  emoji = c(0x200D, 0x2600:0x27BF, 0xFE0F, 0x1F1E6:0x1F1FF, 0x1F300:0x1F64F),
  symbols = 0x2190:0x22FF, anything = c(0x250:0xD7FF, 0xE000:0xFFFD, 0x10000:0x1FFFD)
)
pick <- function(from, count) from[sample.int(length(from), count, replace = TRUE)]
# Labels made of a few characters share their beginnings, so that later ones decide the order.
family <- function(codes) replicate(10, intToUtf8(pick(codes, sample(4, 1))))
count <- as.integer(settings[1]) / 10
labels <- c(
  "Kırklareli", "Kocaeli", "Kırşehir", "Kilis", "İzmir", "Isparta", "Йошкар-Ола", "Иркутск", "§ 1",
  unlist(lapply(scripts, function(codes) replicate(count, family(pick(codes, 5))))),
  replicate(5 * count, family(vapply(pick(scripts, 4), pick, 0, 1)))
)
# R leaves labels that ICU counts as equal in the order given, which here is that of code points.
labels <- sort(unique(unname(labels)), method = "radix")
writeLines(jsonlite::toJSON(levels(factor(labels))), settings[3])
