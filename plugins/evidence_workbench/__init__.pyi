from .serving import Server as Server
from .serving import serve as serve
