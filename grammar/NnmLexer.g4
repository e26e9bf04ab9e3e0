// The tokens of NNM. A filter (compiler/syntax/token_filter.h) stands between this lexer and the parser, and decides
// what depends on a token's neighbours: which names are keywords or units, and which newlines end an item.
lexer grammar NnmLexer;

// Only the filter makes these.
tokens {
  END,         // a `;` or a newline that ends an item; also put before a block's `}` and after it
  INLINE_IF,   // `if` inside an expression
  ELSE_IF,     // `else if` after a block
  UNIT,        // a name in the unit of a number
  UNIT_TIMES,  // `*`, `/` and `^` inside a unit, where they have no spaces around them
  UNIT_OVER,
  UNIT_POWER,
  HOLE_CLOSE,  // the `}` that ends a value shown in a string
  INVALID      // something that has already been reported
}

NAME : LETTER (LETTER | [0-9\u2080-\u2089])* ;
// Whole Unicode blocks of scripts, less those of punctuation and symbols. The hundreds of ranges in \p{L} would take
// milliseconds to load at every start.
fragment LETTER
  : [a-zA-Z_\u00AA\u00B5\u00BA\u00C0-\u00D6\u00D8-\u00F6\u00F8-\u167F\u1681-\u1FFF]
  | [\u2071\u207F\u2090-\u209C\u2102\u2107\u210A-\u2115\u2119-\u211D\u2124-\u2139\u2C00-\u2DFF]
  | [\u3005-\u3007\u3040-\uD7FF\uF900-\uFDFF\uFE70-\uFEFC\uFF21-\uFF3A\uFF41-\uFF5A\uFF66-\uFFDC]
  | [\u{10000}-\u{1EFFF}\u{20000}-\u{3FFFF}]
  ;

// The filter joins the point of `1.` to its number, because here it could not be told from the first one of `1..n`.
NUMBER : (DIGITS | DIGITS? '.' DIGITS) EXPONENT? | DIGITS '.' EXPONENT ;
fragment DIGITS : [0-9]+ ;
fragment EXPONENT : [eE] [+-]? DIGITS ;

QUOTE : '"' -> pushMode(InText) ;

NEWLINE : '\n' ;
SPACE : [\p{Zs}\t\f\r]+ -> skip ;
DOC_COMMENT : '##' (~[#\n] ~'\n'*)? ;
COMMENT : '#' ~'\n'* -> skip ;

OPEN_PAREN : '(' ;
CLOSE_PAREN : ')' ;
OPEN_BRACKET : '[' ;
CLOSE_BRACKET : ']' ;
OPEN_BRACE : '{' ;
CLOSE_BRACE : '}' ;
COMMA : ',' ;
SEMICOLON : ';' ;
COLON : ':' ;
DOT : '.' ;
PRIME : '\'' ;
ARROW : '->' ;
TWO_WAY_ARROW : '<->' ;

ASSIGN : '=' ;
PLUS_ASSIGN : '+=' ;
MINUS_ASSIGN : '-=' ;
TIMES_ASSIGN : '*=' ;
OVER_ASSIGN : '/=' ;

PLUS : '+' ;
MINUS : '-' ;
TIMES : '*' ;
OVER : '/' ;
POWER : '^' ;
MATRIX_TIMES : '@' ;
RANGE : '..' ;
LESS : '<' ;
LESS_EQUAL : '<=' ;
GREATER : '>' ;
GREATER_EQUAL : '>=' ;
EQUAL : '==' ;
NOT_EQUAL : '!=' ;

// Not NNM. Spellings from other languages are kept whole, so that each can get its own advice.
FOREIGN_COMMENT : '/*' .*? ('*/' | EOF) ;
FOREIGN : '**' | '//' | '&&' | '||' | '++' | '~=' | '<>' | ':=' | '===' | '=>' | . ;

// Inside a string. `{` leads back to ordinary tokens; the filter returns here at its `}`, by way of InFormat at a `:`.
mode InText;
CHARACTERS : ~["\\{}\n]+ | [}] ;
ESCAPE : '\\' ~'\n'? | '{{' | '}}' ;
HOLE_OPEN : [{] -> pushMode(DEFAULT_MODE) ;
END_QUOTE : ["] -> popMode ;
TEXT_NEWLINE : [\n] -> type(NEWLINE) ;

mode InFormat;
FORMAT : ~["}\n]+ ;
FORMAT_CLOSE : [}] -> type(CLOSE_BRACE) ;
FORMAT_QUOTE : ["] -> type(FORMAT) ;
FORMAT_NEWLINE : [\n] -> type(NEWLINE) ;

// No word is reserved, so the lexer never enters this mode: the filter gives a NAME one of these types where it stands
// as a keyword.
mode Keywords;
AFTER : 'after' ;
AND : 'and' ;
ASSERT : 'assert' ;
AT : 'at' ;
BREAK : 'break' ;
BY : 'by' ;
CHANNEL : 'channel' ;
COMPARTMENT : 'compartment' ;
CONNECT : 'connect' ;
CONTINUE : 'continue' ;
COPIES : 'copies' ;
CROSSES : 'crosses' ;
CURRENT : 'current' ;
DISABLE : 'disable' ;
DT : 'dt' ;
ELSE : 'else' ;
ENABLE : 'enable' ;
EVERY : 'every' ;
FN : 'fn' ;
FOR : 'for' ;
FROM : 'from' ;
GATE : 'gate' ;
HOLD : 'hold' ;
IF : 'if' ;
IMPORT : 'import' ;
IN : 'in' ;
INPUT : 'input' ;
INSERT : 'insert' ;
LEARN : 'learn' ;
LET : 'let' ;
MEMBRANE : 'membrane' ;
METHOD : 'method' ;
MINIMIZE : 'minimize' ;
NEURON : 'neuron' ;
NOT : 'not' ;
ON : 'on' ;
OR : 'or' ;
PARAM : 'param' ;
PLASTICITY : 'plasticity' ;
POPULATION : 'population' ;
PRINT : 'print' ;
PROC : 'proc' ;
RATE : 'rate' ;
RECORD : 'record' ;
REFRACTORY : 'refractory' ;
REPORT : 'report' ;
RESET : 'reset' ;
RESTORE : 'restore' ;
RETURN : 'return' ;
RUN : 'run' ;
SAVE : 'save' ;
SCHEME : 'scheme' ;
SEED : 'seed' ;
SEND : 'send' ;
SPIKE : 'spike' ;
STATE : 'state' ;
STEP : 'step' ;
SYNAPSE : 'synapse' ;
THEN : 'then' ;
TO : 'to' ;
UNTIL : 'until' ;
UPDATE : 'update' ;
VAR : 'var' ;
VIA : 'via' ;
WHEN : 'when' ;
WHERE : 'where' ;
WHILE : 'while' ;
WITH : 'with' ;
WRITE : 'write' ;
