#include "pkg/cel/testing/verdicts.h"

static void conversions(void **state)
{
    static const struct verdict_case cases[] = {
        {CEL_YES, "int('-12') == -12"},
        {CEL_YES, "int('+7') == 7"},
        {CEL_YES, "int(2.9) == 2"},
        {CEL_YES, "int(-2.9) == -2"},
        {CEL_YES, "int(2u) == 2"},
        {CEL_FAILS, "int(@A.type) == 0"},
        {CEL_FAILS, "int(@A.healthy) == 1"},
        {CEL_FAILS, "int(' ' + '1') == 1"},
        {CEL_FAILS, "int('0x' + '1') == 1"},
        {CEL_FAILS, "int('1_' + '0') == 10"},
        {CEL_FAILS, "int('922337203685477580' + '8') > 0"},
        {CEL_YES, "int('-922337203685477580' + '8') < 0"},
        {CEL_FAILS, "int(1e19 + 0.0) > 0"},
        {CEL_FAILS, "int(-9223372036854775808.0 + 0.0) < 0"},
        {CEL_FAILS, "int(18446744073709551615u + 0u) > 0"},
        {CEL_YES, "uint(@A.index) == 2u && uint('3') == 3u && uint(3.9) == 3u"},
        {CEL_FAILS, "uint(0 - 1) > 0u"},
        {CEL_FAILS, "uint(0.0 - 0.5) == 0u"},
        {CEL_FAILS, "uint('+' + '1') == 1u"},
        {CEL_YES, "double(@A.index) == 2.0"},
        {CEL_YES, "double('-1.5e1') == -15.0"},
        {CEL_YES, "double('.5') == 0.5"},
        {CEL_FAILS, "double(@A.type) > 0.0"},
        {CEL_FAILS, "double('1e' + '999') > 0.0"},
        {CEL_YES, "string(@A.index) == '2'"},
        {CEL_YES, "string(@A.healthy) == 'true'"},
        {CEL_YES, "string(3u) == '3'"},
        {CEL_YES, "string(@A.type) == 'gpu'"},
        {CEL_FAILS, "string(@A.driverVersion) == '550.54.15'"},
        {CEL_YES, "bool('T') && !bool('0') && bool(@A.healthy)"},
        {CEL_FAILS, "bool(@A.type)"},
        {CEL_FAILS, "bool(@A.index)"},
        {CEL_YES, "type(@A.type) in [string]"},
        {CEL_YES, "type(@A.index) in [int]"},
        {CEL_YES, "type(@A.healthy) in [bool]"},
        {CEL_YES, "type(@A) in [map]"},
        {CEL_YES, "type([1]) in [list]"},
        {CEL_YES, "type(@C.memory) in [type(quantity('1').add(1))]"},
        {CEL_FAILS, "size(string(@A.driverVersion)) == 4"},
        {CEL_FAILS, "int(dyn(@A.?index)) == 2"},
        {CEL_UNKNOWN, "double('in' + 'f') > 0.0"},
        {CEL_UNKNOWN, "string(1.5) == '1.5'"},
    };

    (void)state;
    CHECK_VERDICTS(&sample_card, cases);
}

static void quantities(void **state)
{
    static const struct verdict_case cases[] = {
        {CEL_YES, "@C.memory == quantity('81920Mi')"},
        {CEL_YES, "@C.memory.compareTo(quantity('80Gi')) == 0"},
        {CEL_YES, "@C.memory.compareTo(quantity('80G')) == 1"},
        {CEL_YES, "@C.memory.compareTo(quantity('1Ti')) == -1"},
        {CEL_NO,
         "@C.memory.isGreaterThan(quantity('80Gi')) || @C.memory.isLessThan(quantity('80Gi'))"},
        {CEL_YES, "@C.memory.isGreaterThan(quantity('79.5Gi'))"},
        {CEL_FAILS, "@C.memory.isGreaterThan(@A.index)"},
        {CEL_FAILS, "@A.index.isGreaterThan(quantity('1'))"},
        {CEL_FAILS, "@A.driverVersion.isGreaterThan(quantity('1'))"},
        {CEL_NO, "@A.index == @C.memory"},
        {CEL_YES, "@C.memory.asInteger() == 85899345920"},
        {CEL_YES, "@C.memory.isInteger()"},
        {CEL_NO, "@C.power.isInteger()"},
        {CEL_FAILS, "@C.power.asInteger() == 400"},
        {CEL_YES, "@C.power.asApproximateFloat() == 400.5"},
        {CEL_YES, "@C.memory.asApproximateFloat() == 85899345920.0"},
        {CEL_YES, "quantity('300m').asApproximateFloat() == 0.3"},
        {CEL_NO, "quantity('700m').asApproximateFloat() == 0.7"},
        {CEL_NO, "quantity('0.7').asApproximateFloat() == 0.7"},
        {CEL_NO, "quantity('9m').asApproximateFloat() == 0.009"},
        {CEL_YES, "quantity('1.5k').asInteger() == 1500"},
        {CEL_YES, "quantity('1e3').asInteger() == 1000"},
        {CEL_YES, "quantity('1E').asInteger() == 1000000000000000000"},
        {CEL_YES, "quantity('99Ti').isInteger()"},
        {CEL_YES, "quantity('99999Gi').isInteger()"},
        {CEL_YES, "quantity('99999999Mi').isInteger()"},
        {CEL_YES, "quantity('99999999999Ki').isInteger()"},
        {CEL_YES, "quantity('999999999999999999').isInteger()"},
        {CEL_YES, "quantity('0.1n') == quantity('1n')"},
        {CEL_YES, "quantity('-0.1n') == quantity('-1n')"},
        {CEL_YES, "sign(quantity('-1m')) == -1"},
        {CEL_YES, "sign(quantity('0')) == 0"},
        {CEL_YES, "sign(@C.memory) == 1"},
        {CEL_YES, "@C.memory.sub(quantity('1Gi')) == quantity('79Gi')"},
        {CEL_YES, "@C.memory.sub(quantity('1Gi')) in [quantity('79Gi')]"},
        {CEL_YES, "quantity('50k').add(20).sub(quantity('100k')).sub(-50000).asInteger() == 20"},
        {CEL_YES, "quantity('1').add(@A.index).asInteger() == 3"},
        {CEL_FAILS, "quantity('1').add(@A.type).asInteger() == 3"},
        {CEL_YES, "quantity('0m').add(1).isInteger()"},
        {CEL_YES, "quantity('1').add(quantity('0m')).isInteger()"},
        {CEL_YES, "quantity('1Gi').add(quantity('1.5Gi')) == quantity('2560Mi')"},
        {CEL_FAILS, "quantity(@A.type) == quantity('1')"},
        {CEL_FAILS, "quantity(@A.index) == quantity('2')"},
        {CEL_FAILS, "isQuantity(@A.index)"},
        {CEL_YES, "isQuantity('1.3Gi')"},
        {CEL_YES, "isQuantity('+1')"},
        {CEL_YES, "isQuantity('1.')"},
        {CEL_YES, "isQuantity('.5')"},
        {CEL_YES, "isQuantity('1e-3')"},
        {CEL_YES, "isQuantity('1.G')"},
        {CEL_NO,
         "isQuantity('') || isQuantity('200K') || isQuantity('1,3G') || isQuantity('1 ') || "
         "isQuantity('1e') || isQuantity('1ki') || isQuantity('1Gi1') || isQuantity('1e1.5') || "
         "isQuantity('--1') || isQuantity('1.2.3') || isQuantity('A100') || isQuantity('1i')"},
        {CEL_YES, "!(@C.memory == quantity('80G'))"},
        {CEL_UNKNOWN, "@C.memory.isGreaterThan(quantity('79.5Gi')) && @C.memory.isInteger()"},
        {CEL_UNKNOWN, "@C.memory == @A.index"},
        {CEL_UNKNOWN, "@C.memory != @A.index"},
        {CEL_UNKNOWN, "quantity('1000m').isInteger()"},
        {CEL_UNKNOWN, "quantity('1.5Gi').isInteger()"},
        {CEL_UNKNOWN, "quantity('100Ti').isInteger()"},
        {CEL_UNKNOWN, "quantity('100000Gi').isInteger()"},
        {CEL_UNKNOWN, "quantity('1Pi').isInteger()"},
        {CEL_UNKNOWN, "quantity('1000000000000000000').isInteger()"},
        {CEL_UNKNOWN, "quantity('10E').isGreaterThan(quantity('11E'))"},
        {CEL_UNKNOWN, "quantity('79Gi') == @C.memory.sub(quantity('1Gi'))"},
        {CEL_UNKNOWN, "quantity('500m').add(quantity('500m')).isInteger()"},
        {CEL_UNKNOWN, "cel.bind(q, quantity('1.5Gi'), q.add(1).isGreaterThan(q))"},
        {CEL_UNKNOWN, "quantity('9E').add(quantity('9E')).isGreaterThan(quantity('10E'))"},
        {CEL_UNKNOWN, "quantity('1').sub(-9223372036854775808).isGreaterThan(quantity('0'))"},
        {CEL_UNKNOWN, "quantity('-5').sub(-9223372036854775808).isGreaterThan(quantity('0'))"},
        {CEL_UNKNOWN, "isQuantity('Mi')"},
        {CEL_UNKNOWN, "isQuantity('+')"},
        {CEL_UNKNOWN, "isQuantity('1e99999999999999999999')"},
    };

    (void)state;
    CHECK_VERDICTS(&sample_card, cases);
}

static void versions(void **state)
{
    static const struct verdict_case cases[] = {
        {CEL_YES, "@A.driverVersion == semver('550.54.15')"},
        {CEL_FAILS, "@A.driverVersion == '550.54.15'"},
        {CEL_YES, "@A.driverVersion != '550.54.15'"},
        {CEL_NO, "'550.54.15' == @A.driverVersion"},
        {CEL_FAILS, "@A.driverVersion > @A.driverVersion"},
        {CEL_YES, "@A.driverVersion.isGreaterThan(semver('550.9.99'))"},
        {CEL_YES, "@A.driverVersion.isLessThan(semver('560.0.0'))"},
        {CEL_YES, "@A.driverVersion.compareTo(semver('550.54.15+build')) == 0"},
        {CEL_YES, "@A.driverVersion.major() == 550"},
        {CEL_YES, "@A.driverVersion.minor() == 54"},
        {CEL_YES, "@A.driverVersion.patch() == 15"},
        {CEL_FAILS, "@A.type.major() == 1"},
        {CEL_FAILS, "@A.type.isLessThan(semver('1.0.0'))"},
        {CEL_FAILS, "semver(@A.type).major() == 1"},
        {CEL_FAILS, "semver(@A.driverVersion).major() == 550"},
        {CEL_FAILS, "isSemver(@A.driverVersion)"},
        {CEL_YES, "cel.bind(v, ['1.0.0-2', '1.0.0-11', '1.0.0--', '1.0.0-a', '1.0.0-a.1', "
                  "'1.0.0-a.b', '1.0.0-b', '1.0.0'], [0, 1, 2, 3, 4, 5, 6].all(i, "
                  "semver(v[i]).isLessThan(semver(v[i + 1]))))"},
        {CEL_NO, "['1.2', 'v1.2.3', '01.2.3', '1.2.3-01', '1.2.3-', '1.2.3+', '1.2.3-a..b', "
                 "'1.2.3.4', '1.2.3-a_b', '', '1.2.3+a+b', '+1.2.3', '18446744073709551616.0.0', "
                 "'1.2.3-18446744073709551616'].exists(s, isSemver(s))"},
        {CEL_YES, "['0.0.0', '1.2.3-0a', '1.2.3+01', '1.2.3-a-b+c-d', '1.2.3+a-b', "
                  "'18446744073709551615.0.0'].all(s, isSemver(s))"},
        {CEL_YES, "semver('v01.02', true) == semver('1.2.0')"},
        {CEL_YES, "semver('7', true).major() == 7"},
        {CEL_YES, "semver('1.2.00-a', true) == semver('1.2.0-a')"},
        {CEL_NO, "['1.2-a', '1+a', '', 'v', ' 1', '1..2', 'vv1', '1.', '1.2.3-01', 'V1', "
                 "'1.2.3.4', '1.2-a.3'].exists(s, isSemver(s, true))"},
        {CEL_NO, "isSemver('v1.2.3', false)"},
        {CEL_NO, "@A.driverVersion.isLessThan(@A.driverVersion)"},
        {CEL_UNKNOWN, "isSemver('1.2.-a', true)"},
        {CEL_UNKNOWN, "semver('18446744073709551615.0.0').major() > 0"},
    };

    (void)state;
    CHECK_VERDICTS(&sample_card, cases);
}

static void strings(void **state)
{
    static const struct verdict_case cases[] = {
        {CEL_YES, "@A.productName.startsWith('NVIDIA')"},
        {CEL_YES, "@A.productName.contains('A100')"},
        {CEL_YES, "@A.productName.endsWith('GB')"},
        {CEL_YES, "'a'.startsWith('')"},
        {CEL_YES, "''.endsWith('')"},
        {CEL_YES, "''.contains('')"},
        {CEL_YES, "!'a'.endsWith('ba')"},
        {CEL_FAILS, "@A.index.startsWith('2')"},
        {CEL_FAILS, "@A.type.contains(@A.index)"},
        {CEL_FAILS, "@A.index.lowerAscii() == '2'"},
        {CEL_YES, "@A.type + '-' + @A.architecture == 'gpu-Ampere'"},
        {CEL_FAILS, "@A.type + @A.index == 'gpu2'"},
        {CEL_YES, "'Éa@[Z'.lowerAscii() == 'Éa@[z' && 'éz`{a'.upperAscii() == 'éZ`{A'"},
        {CEL_YES, "size('é😀') == 2 && 'z' < 'é' && 'a' < 'ab' && '' < 'a'"},
        {CEL_YES, "' \\t\\va b\\r\\n'.trim() == 'a b' && '  '.trim() == ''"},
        {CEL_YES, "'a,b,,c,'.split(',') == ['a', 'b', '', 'c', '']"},
        {CEL_YES, "''.split(',') == ['']"},
        {CEL_YES, "''.split('') == []"},
        {CEL_YES, "'aéb'.split('') == ['a', 'é', 'b']"},
        {CEL_YES, "'a,b,c'.split(',', 2) == ['a', 'b,c']"},
        {CEL_YES, "'a,b'.split(',', 0) == []"},
        {CEL_YES, "'a,b'.split(',', 1) == ['a,b']"},
        {CEL_YES, "'a,b'.split(',', -2) == ['a', 'b']"},
        {CEL_YES, "'abc'.split('', 2) == ['a', 'bc']"},
        {CEL_YES, "'abc'.split('', 9) == ['a', 'b', 'c']"},
        {CEL_YES, "'abc'.split('', 1) == ['abc']"},
        {CEL_YES, "'aaa'.replace('aa', 'b') == 'ba'"},
        {CEL_YES, "'aaa'.replace('a', 'b', 2) == 'bba'"},
        {CEL_YES, "'aaa'.replace('a', 'b', 0) == 'aaa'"},
        {CEL_YES, "'aaa'.replace('a', '', -1) == ''"},
        {CEL_YES, "'aé'.replace('', '-') == '-a-é-'"},
        {CEL_YES, "'ab'.replace('', '-', 2) == '-a-b'"},
        {CEL_YES, "''.replace('', '-') == '-'"},
        {CEL_YES, "'aébc'.substring(1, 3) == 'éb'"},
        {CEL_YES, "'abc'.substring(3) == ''"},
        {CEL_YES, "'abc'.substring(1) == 'bc'"},
        {CEL_YES, "'abc'.substring(3, 3) == ''"},
        {CEL_FAILS, "'abc'.substring(4) == ''"},
        {CEL_FAILS, "'abc'.substring(2, 1) == ''"},
        {CEL_FAILS, "'abc'.substring(-1) == ''"},
        {CEL_FAILS, "'abc'.substring(0, 4) == 'abc'"},
        {CEL_YES, "'aéb'.charAt(1) == 'é' && 'ab'.charAt(2) == ''"},
        {CEL_FAILS, "'ab'.charAt(3) == ''"},
        {CEL_FAILS, "'ab'.charAt(-1) == ''"},
        {CEL_YES, "'éabab'.indexOf('ab') == 1"},
        {CEL_YES, "'éabab'.indexOf('ab', 2) == 3"},
        {CEL_YES, "'ab'.indexOf('c') == -1"},
        {CEL_YES, "'ab'.indexOf('') == 0"},
        {CEL_YES, "'ab'.indexOf('', 1) == 1"},
        {CEL_YES, "'éabab'.lastIndexOf('ab') == 3"},
        {CEL_YES, "'éabab'.lastIndexOf('ab', 2) == 1"},
        {CEL_YES, "'ab'.lastIndexOf('abc') == -1"},
        {CEL_YES, "'ab'.lastIndexOf('') == 2"},
        {CEL_YES, "'ab'.lastIndexOf('', 1) == 1"},
        {CEL_YES, "''.indexOf('a') == -1"},
        {CEL_YES, "''.lastIndexOf('a') == -1"},
        {CEL_YES, "'é'.lastIndexOf('ab') == -1"},
        {CEL_YES, "@A.type.indexOf('p') == 1"},
        {CEL_YES, "@A.type.lastIndexOf('p') == 1"},
        {CEL_YES, "@A.type.indexOf(@A.type) == 0"},
        {CEL_FAILS, "@A.index.indexOf('p') == 1"},
        {CEL_UNKNOWN, "'\\u00a0a'.trim() == 'a'"},
        {CEL_UNKNOWN, "'ab'.indexOf('a', 2) == -1"},
    };

    (void)state;
    CHECK_VERDICTS(&sample_card, cases);
}

static void patterns(void **state)
{
    static const struct verdict_case cases[] = {
        {CEL_YES, "@A.productName.matches('A100')"},
        {CEL_YES, "matches(@A.productName, '^NVIDIA [AH]\\\\d{3}\\\\b')"},
        {CEL_YES, "@A.productName.matches('(?i)a100|h100')"},
        {CEL_YES, "@A.productName.matches('[Aa]100|[Hh]100')"},
        {CEL_FAILS, "@A.index.matches('2')"},
        {CEL_FAILS, "@A.type.matches(@A.index)"},
        {CEL_YES, "@A.type.matches('^' + @A.type + '$')"},
        {CEL_YES, "@A.type.matches('')"},
        {CEL_NO, "'a\\n'.matches('a$')"},
        {CEL_NO, "'a\\nb'.matches('^b')"},
        {CEL_NO, "'a\\nb'.matches('a.b')"},
        {CEL_YES, "'a\\rb'.matches('a.b')"},
        {CEL_YES, "'a\\nb'.matches('(?s)a.b')"},
        {CEL_YES, "'a\\nb'.matches('a[^x]b')"},
        {CEL_YES, "'a\\fb'.matches(r'\\Aa\\sb\\z')"},
        {CEL_YES, "'a]-'.matches('^[]a-]+$')"},
        {CEL_YES, "'b'.matches('[^]a]')"},
        {CEL_YES, "'a}]'.matches('a}]')"},
        {CEL_YES, "'-'.matches('[a-c-e]')"},
        {CEL_YES, "!'d'.matches('[a-c-e]')"},
        {CEL_YES, "'a1 _'.matches('^[[:lower:]][[:digit:]][[:space:]][[:word:]]$')"},
        {CEL_YES, "'A'.matches(r'\\x41')"},
        {CEL_YES, "'_ '.matches(r'\\_\\ ')"},
        {CEL_NO,
         "'K'.matches('(?i)[^k]') || 'k'.matches(r'(?i)[^\\w]') || 'k'.matches(r'(?i)\\W')"},
        {CEL_YES, "'10.0.0.1'.matches(r'^(\\d{1,3}\\.){3}\\d{1,}$')"},
        {CEL_YES, "@A.productName.find('[0-9]+GB') == '80GB'"},
        {CEL_YES, "'abc'.find('x') == ''"},
        {CEL_YES, "'abc'.find('a|ab') == 'a'"},
        {CEL_YES, "'aaa'.find('a+?') == 'a'"},
        {CEL_YES, "int(@A.productName.find('[0-9]+')) >= 100"},
        {CEL_YES, "@A.productName.findAll('[0-9]+') == ['100', '4', '80']"},
        {CEL_YES, "'a1b2'.findAll('[0-9]', 1) == ['1']"},
        {CEL_YES, "'a1'.findAll('[0-9]', 0) == []"},
        {CEL_YES, "'a1b2'.findAll('[0-9]', -1) == ['1', '2']"},
        {CEL_YES, "'baac'.findAll('a*') == ['', 'aa', '']"},
        {CEL_YES, "''.findAll('') == ['']"},
        {CEL_YES, "'ab'.findAll('') == ['', '', '']"},
        {CEL_YES, "'aaa'.findAll('^a') == ['a']"},
        {CEL_YES, "'a a'.findAll(r'\\b') == ['', '', '', '']"},
        {CEL_YES, "'aa'.findAll('a?\?') == ['', '', '']"},
        {CEL_FAILS, "@A.index.find('2') == '2'"},
        {CEL_UNKNOWN, "@A.type.matches('(' + @A.type)"},
        {CEL_UNKNOWN, "'\\v'.matches(r'\\s')"},
        {CEL_UNKNOWN, "'é'.matches('^.$')"},
        {CEL_UNKNOWN, "'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!'.matches('^(a+)+$')"},
    };

    (void)state;
    CHECK_VERDICTS(&sample_card, cases);
}

/* From cel-go's source only: the API server of 1.34.3 finds these too costly. */
static void list_functions(void **state)
{
    static const struct verdict_case cases[] = {
        {CEL_YES, "['a', 'b'].join() == 'ab'"},
        {CEL_YES, "['a', '', 'b'].join(', ') == 'a, , b'"},
        {CEL_YES, "[].join('-') == ''"},
        {CEL_UNKNOWN, "[@A.index].join() == '2'"},
        {CEL_UNKNOWN, "@A.map(k, k).join() == ''"},
        {CEL_UNKNOWN, "['a'].indexOf('a') == 0"},
    };

    (void)state;
    CHECK_VERDICTS(&sample_card, cases);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conversions), cmocka_unit_test(quantities),
        cmocka_unit_test(versions),    cmocka_unit_test(strings),
        cmocka_unit_test(patterns),    cmocka_unit_test(list_functions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
