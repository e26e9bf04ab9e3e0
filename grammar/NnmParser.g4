// The syntax of NNM.
//
// One token decides every choice, so the generated parser never simulates its automaton: it starts at once and takes
// linear time. Where two forms begin alike, as `record x` and `record name = x` do, the rule takes an expression and
// the tree builder checks that it is a name.
//
// Any item may stand in any block; sema says which belong where. The token filter has already dropped the newlines that
// end nothing, and a comma before a closing bracket.
parser grammar NnmParser;

options { tokenVocab = NnmLexer; }

file : items EOF ;
loneExpression : expression END EOF ;

block : '{' items '}' ;
items : item* ;

item
  : ( command | binding | function | procedure | definition | population | connect
    | spike | hold | handler | send
    | gate | scheme | current | compartment | placement | membrane | insert
    | ifChain | forLoop | whileLoop | run | report | record | learn | expressionItem
    ) END
  ;

command
  : ( 'dt' | 'seed' | 'import' | 'copies' | 'method' | 'update' | 'by' | 'where' | 'via' | 'refractory'
    | 'print' | 'save' | 'restore' | 'enable' | 'disable' | 'minimize'
    ) expression
  | ('with' | 'reset') expression (',' expression)*
  | 'assert' expression (',' expression)?
  | 'write' expression ',' expression
  | 'return' expression?
  | 'break'
  | 'continue'
  ;

// Declarations

binding
  : ('param' | 'input') label (':' annotation=expression)? ('=' value=expression)?
  | ('state' | 'let' | 'var') label (':' annotation=expression)? '=' value=expression
  ;
label : NAME expressionList? ;
expressionList : '[' expression (',' expression)* ']' ;

function : 'fn' NAME parameters '=' expression ;
procedure : 'proc' NAME parameters block ;
parameters : '(' (parameter (',' parameter)*)? ')' ;
parameter : name=NAME (':' type=NAME)? ('=' expression)? ;

definition : ('neuron' | 'synapse' | 'plasticity' | 'channel') NAME block ;
population : 'population' label ':' NAME expressionList block? ;
connect : 'connect' first=expression (':' second=expression)? arrow=('->' | '<->') target=expression block? ;

// Members of neurons, synapses and rules

spike : 'spike' ('when' value=expression ('crosses' threshold=expression)? | 'at' 'rate' value=expression) block? ;
hold : 'hold' NAME (',' NAME)* 'for' expression ;
handler : ('on' NAME ('after' expression)? | 'every' expression) block ;
send : 'send' value=expression ('to' target=expression)? ;

// Channels and compartments

gate : 'gate' NAME block ;
scheme : 'scheme' '{' (transition END)* '}' ;
transition : from=NAME arrow=('->' | '<->') to=NAME '(' expression (',' expression)* ')' ;
current : 'current' first=expression (':' second=expression)? ;
compartment : 'compartment' label '=' shape=expression ('from' origin=expression)? ;
placement : ('in' | 'at') places+=expression (',' places+=expression)* ('where' condition=expression)? ;
membrane : 'membrane' arguments placement? ;
insert : 'insert' argument (',' argument)* placement? ;

// Statements

ifChain : 'if' branch (ELSE_IF branch)* ('else' block)? ;
branch : expression block ;
forLoop : 'for' NAME 'in' expression block ;
whileLoop : 'while' expression block ;
run : ('run' amount=expression | 'step' amount=expression?) ('until' until=expression)? ;
report : 'report' label '=' expression ;
record : 'record' first=expression ('=' second=expression)? ('every' interval=expression)? ;
learn : 'learn' variables+=expression (',' variables+=expression)* ('with' optimiser=expression)? block ;

// An equation, an assignment, or a call.
expressionItem
  : target=expression ((prime='\'' '=' | op=('=' | '+=' | '-=' | '*=' | '/=')) value=expression)?
  ;

// Expressions
//
// An expression is a flat run of operands and operators, which the tree builder groups. From loosest to tightest:
//
//   if c then a else    prefix: its last part reaches as far as it can
//   or                  left
//   and                 left
//   not                 prefix
//   < <= > >= == !=     do not chain
//   ..                  does not chain
//   + -                 left
//   * / @               left
//   - +                 prefix
//   ^                   right

expression
  : operand (('or' | 'and' | '<' | '<=' | '>' | '>=' | '==' | '!=' | '..' | '+' | '-' | '*' | '/' | '@' | '^') operand)*
  ;
operand : prefix* (NAME | quantity | text | array | group) suffix* ;
prefix : '-' | '+' | 'not' | INLINE_IF condition=expression 'then' value=expression 'else' ;
suffix : '.' NAME | arguments | subscripts ;
group : '(' expression ')' ;

quantity : NUMBER (unitFactor ((UNIT_TIMES | UNIT_OVER) unitFactor)*)? ;
unitFactor : UNIT (UNIT_POWER '-'? NUMBER)? ;

text : '"' (CHARACTERS | ESCAPE | hole)* END_QUOTE ;
hole : HOLE_OPEN expression (':' FORMAT)? HOLE_CLOSE ;

array : '[' (expression (',' expression)*)? ']' ;
arguments : '(' (argument (',' argument)*)? ')' ;
argument : first=expression ('=' second=expression)? ;
subscripts : '[' subscript (',' subscript)* ']' ;
subscript : expression slice? | slice ;
slice : ':' limit=expression? (':' stride=expression?)? ;
