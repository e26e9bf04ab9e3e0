// The part of NMODL, NEURON's language for mechanisms, that NNM translates.
//
// The reader (compiler/syntax/nmodl/tokens.cpp) has already put included files in place, and refused by name the
// constructs that are missing here. Statements have no terminator, and line ends mean nothing.
grammar Nmodl;

file : topLevel* EOF ;

topLevel
  : TITLE
  | 'NEURON' '{' interfaceLine* '}'
  | 'UNITS' '{' unitLine* '}'
  | declarations
  | 'DEFINE' NAME NUMBER
  | 'LOCAL' variables
  | routine
  ;

interfaceLine
  : kind=('SUFFIX' | 'POINT_PROCESS' | 'RANGE' | 'GLOBAL' | 'NONSPECIFIC_CURRENT' | 'ELECTRODE_CURRENT') names?
  | kind='USEION' NAME ('READ' read=names)? ('WRITE' written=names)? ('VALENCE' (signedNumber | charge=NAME))?
  ;
names : NAME (',' NAME)* ;

// `(mV) = (millivolt)`, `F = (faraday) (coulomb)` or `F = 96485 (coulomb)`.
unitLine : unit '=' unit | NAME '=' (amount=unit '->'? | signedNumber) measure=unit ;
unit : '(' (unit | ~('(' | ')' | '{' | '}'))* ')' ;
signedNumber : ('-' | '+')? NUMBER ;

declarations : kind=('PARAMETER' | 'CONSTANT' | 'ASSIGNED' | 'STATE' | 'INDEPENDENT') '{' declaration* '}' ;
declaration : variable (('=' | 'START') signedNumber | unit | hint)* ;
// Limits and tolerances, which change no result.
hint : '<' signedNumber (',' signedNumber)? '>' | ('FROM' | 'TO' | 'WITH') signedNumber ;

variables : variable (',' variable)* ;
variable : NAME ('[' expression ']')? ;

routine
  : kind=('INITIAL' | 'BREAKPOINT') block
  | kind=('DERIVATIVE' | 'KINETIC' | 'LINEAR') NAME ('SOLVEFOR' names)? block
  | kind=('PROCEDURE' | 'FUNCTION') NAME parameters unit? block
  | kind='NET_RECEIVE' parameters block
  ;
parameters : '(' (parameter (',' parameter)*)? ')' ;
parameter : NAME unit? ;

// Statements

block : '{' statement* '}' ;
statement
  : call | assignment | localList | ifChain | fromLoop | whileLoop | solve | table
  | reaction | conservation | equation | compartment | block | initial | RETURN_ZERO
  ;

assignment : NAME early='\''? ('[' index=expression ']' late='\''?)? '=' value=expression ;
localList : 'LOCAL' variables ;
ifChain : IF branch (ELSE IF branch)* (ELSE block)? ;
branch : '(' expression ')' block ;
fromLoop : 'FROM' NAME '=' expression 'TO' expression ('BY' expression)? block ;
whileLoop : WHILE branch ;
solve : 'SOLVE' NAME (how=('METHOD' | 'STEADYSTATE') NAME)? ;
table : 'TABLE' names? ('DEPEND' names)? 'FROM' expression 'TO' expression 'WITH' (NUMBER | NAME) ;
initial : 'INITIAL' block ;

reaction
  : '~' left=reactants (arrow='<->' right=reactants | arrow='->' right=reactants? | arrow='<<')
    '(' expression (',' expression)? ')'
  ;
reactants : reactant ('+' reactant)* ;
reactant : (NUMBER '*'?)? variable ;
conservation : 'CONSERVE' reactants '=' expression ;
equation : '~' expression '=' expression ;
compartment : 'COMPARTMENT' (NAME ',')? expression '{' (NAME ','?)* '}' ;

// An expression is a flat run, which the reader groups. From loosest to tightest: `||`, `&&`, comparisons, `+` and `-`,
// `*` and `/`, the prefixes, and `^`, which groups to the right.

expression : operand (('||' | '&&' | '<' | '<=' | '>' | '>=' | '==' | '!=' | '+' | '-' | '*' | '/' | '^') operand)* ;
operand : prefixes+=('-' | '+' | '!')* (NUMBER unit? | call | variable | '(' expression ')') ;
call : NAME '(' (expression (',' expression)*)? ')' ;

// Tokens

IF : 'if' | 'IF' ;
ELSE : 'else' | 'ELSE' ;
WHILE : 'while' | 'WHILE' ;
OPEN_PAREN : '(' ;
CLOSE_PAREN : ')' ;
OPEN_BRACKET : '[' ;
CLOSE_BRACKET : ']' ;
OPEN_BRACE : '{' ;
CLOSE_BRACE : '}' ;

// Checks of units and guards for threads, neither of which changes a result.
IGNORED : ('UNITSON' | 'UNITSOFF' | 'THREADSAFE' | 'PROTECT' | 'MUTEXLOCK' | 'MUTEXUNLOCK') -> skip ;
ONTOLOGY : 'REPRESENTS' BLANK+ ~[ \t\n}]+ -> skip ;

TITLE : 'TITLE' ([ \t] ~'\n'*)? ;
// The reader drops these two, once it has seen that they end.
COMMENT : 'COMMENT' ~[a-zA-Z0-9_] .*? ('ENDCOMMENT' | EOF) ;
VERBATIM : 'VERBATIM' ~[a-zA-Z0-9_] .*? ('ENDVERBATIM' | EOF) ;
INCLUDE : 'INCLUDE' BLANK* '"' ~["\n]* '"' ;
// What the reader makes of the only C that it accepts. No text gives it.
RETURN_ZERO : '\u0100' ;

NAME : [a-zA-Z_] [a-zA-Z0-9_]* ;
NUMBER : ([0-9]+ ('.' [0-9]*)? | '.' [0-9]+) ([eE] [+-]? [0-9]+)? ;

LINE_COMMENT : [:?] ~'\n'* -> skip ;
SPACE : BLANK+ -> skip ;
fragment BLANK : [ \t\n\f\u000B\u001A] ;
OTHER : . ;
